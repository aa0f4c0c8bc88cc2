// Numbers, times and names, as the reader's own locale writes them.

const numbers = (options) => new Intl.NumberFormat(undefined, options).format;

const precise = numbers({ maximumSignificantDigits: 15 });
const whole = numbers({ maximumFractionDigits: 0 });
const brief = numbers({ maximumSignificantDigits: 6 });
const small = numbers({ maximumSignificantDigits: 4 });
const compact = numbers({ notation: "compact", maximumSignificantDigits: 4 });
const scientific = numbers({ notation: "scientific", maximumSignificantDigits: 4 });
const isExtreme = (value) => value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6);

export const percent = numbers({ style: "percent", maximumFractionDigits: 1 });
export const exact = (value) => (isExtreme(value) ? scientific : precise)(value);

export function rounded(value) {
  const size = Math.abs(value);
  if (isExtreme(value)) return scientific(value);
  return (size >= 1e7 ? compact : size >= 1e4 ? whole : size >= 10 ? brief : small)(value);
}

/** Short, unless that would make two ticks read the same. */
export function tickLabels(ticks) {
  const isShort = (tick) => Number(tick.toPrecision(4)) === Number(tick.toPrecision(14));
  const isLarge = ticks.some((tick) => Math.abs(tick) >= 1e4) && !ticks.some(isExtreme);
  return ticks.map(isLarge && ticks.every(isShort) ? compact : exact);
}

export const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).format;
export const instant = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" }).format;

export function ago(time) {
  const seconds = (Date.now() - time) / 1000;
  const found = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => seconds >= size);
  return found ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / found[1]), found[0]) : "just now";
}

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** `open_tickets` and `openTickets` read "Open tickets". What is not a plain identifier stays as it is. */
export function label(key) {
  if (!/^[a-z][a-zA-Z0-9_]*$/.test(key)) return key;
  const words = key.replace(/(?<=[a-z0-9]{2})[A-Z](?=[a-z])/g, (first) => ` ${first.toLowerCase()}`);
  return words[0].toUpperCase() + words.slice(1).replaceAll("_", " ");
}
