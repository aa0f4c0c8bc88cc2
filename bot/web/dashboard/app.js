// Decides what the page shows, and keeps it fresh.

import { Chart } from "./chart.js";
import { byId, html } from "./dom.js";
import { Feed, Locked } from "./feed.js";
import { ago, moment } from "./format.js";
import { headlines } from "./headlines.js";
import { seriesOf } from "./series.js";
import { resultCards } from "./tables.js";
import { currentToken, keepToken, takeTokenFromAddress, tokenIn } from "./token.js";

const REFRESH_MS = 15_000;

const chart = new Chart();
let feed = null;
let shown = {};
let timer;
let attempts = 0;

function showOnly(part) {
  for (const id of ["prompt", "empty", "board"]) byId(id).hidden = id !== part;
}

function setName(name) {
  byId("name").textContent = name;
  document.title = `${name} · Watchbill`;
}

function setStatus(words, kind = "") {
  const status = byId("status");
  if (status.textContent !== words) status.textContent = words;
  status.className = kind;
}

function ask(refusal) {
  feed = null;
  shown = {};
  keepToken(null);
  for (const id of ["updated", "headlines", "result"]) byId(id).replaceChildren();
  setName("Dashboard");
  setStatus("");
  showOnly("prompt");
  byId("refusal").textContent = refusal;
  byId("token").value = "";
  byId("token").focus();
}

function draw({ latest, history }) {
  setName(history.name);
  showOnly(latest ? "board" : "empty");
  const finished = latest && Date.parse(latest.finished_at);
  const updated = latest ? [`Updated ${ago(finished)}`, html("span", {}, ` · ${moment(finished)}`)] : [];
  byId("updated").replaceChildren(...updated);
  if (latest && latest !== shown.latest) byId("result").replaceChildren(...resultCards(latest));
  if (history !== shown.history) {
    const series = seriesOf(history);
    byId("headlines").replaceChildren(...headlines(series));
    chart.show(history.finished_at.map(Date.parse), series);
  }
  shown = { latest, history };
}

async function refresh() {
  clearTimeout(timer);
  const attempt = ++attempts;
  if (!feed) return;
  const answer = await feed.read().catch((failure) => ({ failure }));
  if (attempt !== attempts) return;
  if (answer.failure instanceof Locked) {
    return ask("That token does not open this dashboard. Check it, and that the routine still has “expose” on.");
  }
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
  if (!answer.history) return setStatus("Cannot reach Watchbill. Trying again…", "lost");
  setStatus("Live", "live");
  draw(answer);
}

function open() {
  takeTokenFromAddress();
  const token = currentToken();
  if (!token) return ask("");
  feed = new Feed(token);
  setStatus("Loading…");
  refresh();
}

byId("prompt").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("token").value.trim();
  keepToken(tokenIn(typed.match(/[?#].*/)?.[0] ?? "#") ?? typed);
  open();
});
addEventListener("hashchange", open);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
open();
