// Draws series as SVG: panels one above the other, over one time axis.

import { svg } from "./dom.js";
import { tickLabels } from "./format.js";
import { panelsOf, readings, timeTicks, valueTicks } from "./scales.js";

const TITLE = 30;
const GAP = 14;
const AXIS = 26;
const LETTER = 7;
const ROOM_FOR_A_TIME = 72;
const ROOM_FOR_A_DOT = 22;

/** Returns the picture, the place of each run across it, and a function that marks one run. */
export function drawing(times, series, width) {
  const groups = panelsOf(series);
  const tall = [230, 136, 96][groups.length - 1] ?? 72;
  const above = groups.length > 1 ? TITLE : 10;
  const panels = groups.map((members, index) => {
    const ticks = valueTicks(readings(members), tall > 150 ? 5 : tall > 80 ? 3 : 2);
    const bottom = (index + 1) * (above + tall + GAP) - GAP;
    const y = (value) => bottom - (tall * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
    return { members, ticks, labels: tickLabels(ticks), bottom, y };
  });

  const left = 12 + LETTER * Math.max(...panels.flatMap(({ labels }) => labels.map((each) => each.length)));
  const right = width - 8;
  const floor = panels.at(-1).bottom;
  const [start, end] = [times[0], times.at(-1)];
  const x = (time) => left + (right - left) * (end > start ? (time - start) / (end - start) : 0.5);
  const xs = times.map(x);
  const dotted = (right - left) / times.length >= ROOM_FOR_A_DOT;

  const cursor = svg("g", { class: "cursor" });
  const picture = svg(
    "svg",
    { width, height: floor + AXIS, "aria-hidden": "true" },
    panels.map((panel) =>
      svg(
        "g",
        { class: "panel" },
        groups.length > 1 && title(panel.members, left, panel.bottom - tall - 11, right - left),
        valueAxis(panel, left, right),
        panel.members.map((each) => line(each, xs, panel.y, dotted)),
      ),
    ),
    timeTicks(start, end, Math.max(2, (right - left) / ROOM_FOR_A_TIME)).map(({ time, label }) => {
      const half = (label.length * LETTER) / 2;
      const middle = Math.max(half, Math.min(x(time), width - half));
      return svg(
        "g",
        {},
        svg("line", { class: "tick", x1: x(time), x2: x(time), y1: floor, y2: floor + 5 }),
        svg("text", { x: middle, y: floor + 20, "text-anchor": "middle" }, label),
      );
    }),
    cursor,
  );

  function mark(index) {
    if (index === null) return cursor.replaceChildren();
    const dots = panels.flatMap(({ members, y }) =>
      members
        .filter(({ values }) => values[index] !== null)
        .map(({ values, look }) => svg("circle", { class: look, cx: xs[index], cy: y(values[index]), r: 5 })),
    );
    cursor.replaceChildren(svg("line", { x1: xs[index], x2: xs[index], y1: above, y2: floor }), ...dots);
  }

  return { picture, xs, mark };
}

function title(members, x, y, room) {
  const words = members.map(({ name }) => name).join(", ");
  const most = Math.floor(room / LETTER);
  return svg("text", { class: "title", x, y }, words.length > most ? `${words.slice(0, most - 1)}…` : words);
}

function valueAxis({ ticks, labels, y }, left, right) {
  return ticks.flatMap((tick, index) => [
    svg("line", { class: tick === 0 ? "tick" : "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: left - 9, y: y(tick) + 4, "text-anchor": "end" }, labels[index]),
  ]);
}

/** A run without the number breaks the line, and a reading with no neighbours is a dot. */
function line({ values, look }, xs, y, dotted) {
  let path = "";
  const dots = [];
  values.forEach((value, index) => {
    if (value === null) return;
    const begins = values[index - 1] == null;
    path += `${begins ? "M" : "L"}${xs[index].toFixed(1)} ${y(value).toFixed(1)}`;
    if (dotted || index === values.length - 1 || (begins && values[index + 1] == null)) {
      dots.push(svg("circle", { cx: xs[index], cy: y(value), r: 3.2 }));
    }
  });
  return svg("g", { class: `series ${look}` }, svg("path", { d: path }), dots);
}
