// Draws a result: JSON as tables, and anything else as the text that it is.

import { html } from "./dom.js";
import { counted, exact, label } from "./format.js";

const ROWS_AT_A_TIME = 50;
const MOST_COLUMNS = 24;
const MOST_CARDS = 12;
const DEEPEST = 3;
const OPEN_UP_TO = 6;
const NOT_A_QUANTITY = /(^|[_ -])(id|at|timestamp|year|port|number|code)$/i;

const isNested = (value) => value !== null && typeof value === "object";
const isRecord = (value) => isNested(value) && !Array.isArray(value);
const isShortList = (value) => Array.isArray(value) && value.length <= 12 && !value.some(isNested);
const needsTable = (value) => isNested(value) && !isShortList(value) && Object.keys(value).length > 0;

export function resultCards({ result, data }) {
  const title = "Latest result";
  if (!needsTable(data)) {
    return [card(title, data === null ? html("pre", {}, result) : html("p", { class: "lone" }, shown(data, "", 0)))];
  }
  if (Array.isArray(data) || areRows(Object.values(data))) return [tableCard(title, data)];
  const entries = Object.entries(data);
  const apart = entries.filter(([, value]) => needsTable(value)).slice(0, MOST_CARDS);
  const rest = entries.filter((entry) => !apart.includes(entry));
  const cards = apart.map(([key, value]) => tableCard(label(key), value));
  return rest.length ? [tableCard(title, Object.fromEntries(rest)), ...cards] : cards;
}

function card(title, content, note) {
  const heading = html("div", { class: "heading" }, html("h2", {}, title), note && html("p", {}, note));
  return html("section", { class: "card" }, heading, content);
}

function tableCard(title, value) {
  const made = card(title, table(value, 0), Array.isArray(value) && counted(value.length, "row"));
  const columns = made.querySelector("tr").cells.length;
  made.classList.add(columns > 6 ? "widest" : columns > 3 ? "wide" : "narrow");
  return made;
}

/** The columns that these records share, or null if they do not make a table. */
function columnsOf(values) {
  if (!values.every(isRecord)) return null;
  const columns = [...new Set(values.flatMap(Object.keys))];
  return columns.length && columns.length <= MOST_COLUMNS ? columns : null;
}

function areRows(values) {
  const columns = values.length > 1 && columnsOf(values);
  return columns && values.every((value) => Object.keys(value).length > columns.length / 2);
}

function table(value, depth) {
  const isList = Array.isArray(value);
  const values = Object.values(value);
  const entries = Object.entries(value);
  const cell = (inner, key, isNumeric) =>
    html("td", isNumeric ? { class: "number" } : {}, shown(inner, key, depth + 1));
  const name = (key) => !isList && html("th", { scope: "row" }, label(key));

  const columns = (isList || areRows(values)) && columnsOf(values);
  if (columns) {
    const field = (row, key) => (Object.hasOwn(row, key) ? row[key] : null);
    const isNumeric = columns.map((key) => values.every((row) => typeof (field(row, key) ?? 0) === "number"));
    const head = columns.map((key, at) =>
      html("th", { scope: "col", class: isNumeric[at] ? "number" : "" }, label(key)),
    );
    return paged("rows", html("thead", {}, html("tr", {}, !isList && html("td"), head)), entries, ([key, row]) => [
      name(key),
      ...columns.map((column, at) => cell(field(row, column), column, isNumeric[at])),
    ]);
  }
  if (isList && values.every((row) => Array.isArray(row) && row.length <= MOST_COLUMNS)) {
    return paged("rows", null, values, (row) => row.map((inner) => cell(inner, "", typeof inner === "number")));
  }
  return paged(isList ? "rows" : "pairs", null, entries, ([key, inner]) => [name(key), cell(inner, key, false)]);
}

/** A result can hold tens of thousands of rows, so they are made as they are asked for. */
function paged(kind, head, items, cells) {
  const body = html("tbody");
  const more = html("button", { class: "more" });
  function extend() {
    const next = items.slice(body.rows.length, body.rows.length + Math.max(ROWS_AT_A_TIME, body.rows.length));
    body.append(...next.map((item) => html("tr", {}, cells(item))));
    more.textContent = `Show more (${exact(items.length - body.rows.length)} left)`;
    if (body.rows.length === items.length) more.remove();
  }
  const whole = html("div", {}, html("div", { class: "scroll" }, html("table", { class: kind }, head, body)), more);
  more.addEventListener("click", extend);
  extend();
  return whole;
}

function shown(value, key, depth) {
  if (typeof value === "number") return NOT_A_QUANTITY.test(key) ? String(value) : exact(value);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "string" && value) return value;
  const size = isNested(value) ? Object.keys(value).length : 0;
  if (!size) return html("span", { class: "none" }, "–");
  if (isShortList(value)) return value.map((each) => html("span", { class: "chip" }, shown(each, key, depth)));
  if (depth < DEEPEST && size <= OPEN_UP_TO) return table(value, depth);
  const folded = html("details", {}, html("summary", {}, counted(size, Array.isArray(value) ? "item" : "field")));
  folded.addEventListener("toggle", () => folded.append(table(value, depth)), { once: true });
  return folded;
}
