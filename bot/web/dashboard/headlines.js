// The latest numbers, each with its change. Up is not always good, so a change has no colour.

import { html } from "./dom.js";
import { counted, exact, percent, rounded } from "./format.js";
import { leading, swatch } from "./series.js";

const MOST = 6;

export function headlines(series) {
  return leading(series, MOST).map((each) =>
    html(
      "li",
      { class: "card" },
      html("p", { class: "name", title: each.name }, swatch(each), html("span", {}, each.name)),
      html("p", { class: "figure", title: exact(each.values.at(-1)) }, rounded(each.values.at(-1))),
      html("p", { class: "change" }, change(each.values)),
    ),
  );
}

function change(values) {
  const index = values.slice(0, -1).findLastIndex((value) => value !== null);
  if (index < 0) return "First reading";
  const back = values.length - 1 - index;
  const since = html("span", {}, back === 1 ? "since the run before" : `since ${counted(back, "run")} before`);
  const difference = values.at(-1) - values[index];
  if (difference === 0) return [html("strong", {}, "No change"), " ", since];
  const share = Math.abs(difference / values[index]);
  const inShare = share >= 0.0005 && share < 100 ? ` (${percent(share)})` : "";
  return [html("strong", {}, `${difference > 0 ? "▲" : "▼"} ${rounded(Math.abs(difference))}${inShare}`), " ", since];
}
