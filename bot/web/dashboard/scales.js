// Which series can share an axis, and where the ticks of an axis go.

import { moment } from "./format.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TIME_STEPS = [
  ...[1, 2, 5, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 30, 91, 182, 365].map((count) => count * DAY),
];
const MOST_RATIO = 8;

export const readings = (series) => series.flatMap(({ values }) => values).filter((value) => value !== null);

/** Beside a much larger series a small one would be a flat line, so each size gets a panel. */
export function panelsOf(series) {
  const size = (each) => Math.max(...readings([each]).map(Math.abs));
  const panels = [];
  for (const each of series.toSorted((a, b) => size(b) - size(a))) {
    const last = panels.at(-1);
    if (last && (size(each) === 0 || size(last[0]) <= MOST_RATIO * size(each))) last.push(each);
    else panels.push([each]);
  }
  const place = (each) => series.indexOf(each);
  for (const panel of panels) panel.sort((a, b) => place(a) - place(b));
  return panels.sort((a, b) => place(a[0]) - place(b[0]));
}

/** Round values that enclose these. They start from zero unless that would flatten the line. */
export function valueTicks(values, about) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  const isFlat = high - low <= Math.abs(high) * 1e-12;
  if (low > 0 && (isFlat || low < high / 2)) low = 0;
  if (high < 0 && (isFlat || high > low / 2)) high = 0;
  if (high - low < 1e-100) high = low + 1;
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.8) * power;
  const step = values.every(Number.isInteger) ? Math.max(1, round) : round;
  const first = Math.floor(low / step + 1e-9);
  const length = Math.max(2, Math.ceil(high / step - 1e-9) - first + 1);
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/** Round moments on the reader's own clock, with their labels. */
export function timeTicks(start, end, most) {
  if (start === end) return [{ time: start, label: moment(start) }];
  const step = TIME_STEPS.find((each) => (end - start) / each <= most) ?? TIME_STEPS.at(-1);
  const ticks = [];
  const at = new Date(start);
  at.setHours(0, 0, 0, 0);
  if (step >= 30 * DAY) at.setDate(1);
  if (step < HOUR) at.setTime(+at + Math.ceil((start - at) / step) * step);
  while (at <= end) {
    if (at >= start) ticks.push(+at);
    if (step >= 30 * DAY) at.setMonth(at.getMonth() + Math.round(step / (30 * DAY)));
    else if (step >= DAY) at.setDate(at.getDate() + step / DAY);
    else if (step > HOUR) at.setHours(at.getHours() + step / HOUR);
    else at.setTime(+at + step);
  }
  return (ticks.length ? ticks : [start]).map((time) => ({ time, label: timeLabel(new Date(time), step) }));
}

function timeLabel(date, step) {
  const written = (options) => date.toLocaleString(undefined, options);
  if (step >= 30 * DAY) return written({ month: "short", year: "numeric" });
  if (step < MINUTE) return written({ timeStyle: "medium" });
  const isMidnight = date.getHours() === 0 && date.getMinutes() === 0;
  return written(step >= DAY || isMidnight ? { month: "short", day: "numeric" } : { timeStyle: "short" });
}
