// Gives each series of a history a name and a colour.

import { html } from "./dom.js";
import { label } from "./format.js";

const COLOURS = 8;

// A series keeps its look while the page is open, even when others come and go.
const places = new Map();

export function seriesOf(history) {
  const keys = history.series.map(({ path }) => JSON.stringify(path));
  for (const key of places.keys()) if (!keys.includes(key)) places.delete(key);
  return history.series.map(({ path, values }, index) => {
    const key = keys[index];
    if (!places.has(key)) {
      const taken = new Set(places.values());
      places.set(key, [...keys.keys()].find((free) => !taken.has(free)));
    }
    const place = places.get(key);
    const look = `colour-${place % COLOURS} dash-${Math.floor(place / COLOURS)}`;
    return { key, name: path.map(label).join(" › "), depth: path.length, values, look };
  });
}

/** Those to put first: the latest result's own totals, or its first few numbers if it has none. */
export function leading(series, most) {
  const current = series.filter(({ values }) => values.at(-1) !== null);
  return current.filter(({ depth }) => depth === current[0].depth).slice(0, most);
}

export const swatch = ({ look }) => html("span", { class: `swatch ${look}` });
