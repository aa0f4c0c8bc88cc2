// What a reader can do with the chart: switch series on and off, and read a run out by pointer or keyboard.

import { byId, html } from "./dom.js";
import { drawing } from "./drawing.js";
import { counted, exact, instant, moment } from "./format.js";
import { leading, swatch } from "./series.js";

const ON_AT_FIRST = 6;
const LISTED_AT_FIRST = 8;

export class Chart {
  #plot = byId("plot");
  #times = [];
  #series = [];
  #choices = new Map();
  #listsAll = false;
  #drawn = null;
  #width = 0;
  #index = null;

  constructor() {
    const plot = this.#plot;
    // In the next frame, since drawing changes the height that is being observed.
    const fit = () => requestAnimationFrame(() => plot.clientWidth === this.#width || this.#draw());
    new ResizeObserver(fit).observe(plot);
    plot.addEventListener("pointermove", (event) => this.#point(event));
    plot.addEventListener("pointerdown", (event) => this.#point(event));
    plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.#read(null));
    plot.addEventListener("focus", () => this.#read(this.#index ?? this.#times.length - 1));
    plot.addEventListener("blur", () => this.#read(null));
    plot.addEventListener("keydown", (event) => this.#key(event));
  }

  show(times, series) {
    const index = times.lastIndexOf(this.#times[this.#index]);
    [this.#times, this.#series, this.#index] = [times, series, index < 0 ? null : index];
    byId("chart").hidden = !series.length;
    const span = times.length > 1 ? `since ${moment(times[0])}` : "so far";
    byId("span").textContent = `${counted(times.length, "run")} ${span}`;
    this.#list();
    this.#draw();
  }

  get #visible() {
    const first = leading(this.#series, ON_AT_FIRST);
    const usual = first.length ? first : this.#series.slice(0, ON_AT_FIRST);
    return this.#series.filter((each) => this.#choices.get(each.key) ?? usual.includes(each));
  }

  #list(focused = document.activeElement.dataset.key) {
    const visible = this.#visible;
    const all = this.#listsAll || this.#series.length <= LISTED_AT_FIRST;
    const listed = this.#series.filter((each) => all || visible.includes(each) || this.#choices.has(each.key));
    const buttons = listed.map((each) => {
      const state = { "aria-pressed": visible.includes(each), "data-key": each.key, title: each.name };
      const button = html("button", state, swatch(each), html("span", {}, each.name));
      button.addEventListener("click", () => {
        this.#choices.set(each.key, !visible.includes(each));
        this.#list(each.key);
        this.#draw();
      });
      return button;
    });
    const unlisted = this.#series.filter((each) => !listed.includes(each));
    if (unlisted.length) {
      buttons.push(html("button", { class: "more" }, `${unlisted.length} more`));
      buttons.at(-1).addEventListener("click", () => {
        this.#listsAll = true;
        this.#list(unlisted[0].key);
      });
    }
    byId("legend").replaceChildren(...buttons);
    if (focused) buttons.find((button) => button.dataset.key === focused)?.focus();
  }

  #draw() {
    const visible = this.#visible;
    this.#width = this.#plot.clientWidth;
    this.#drawn = visible.length && this.#width ? drawing(this.#times, visible, this.#width) : null;
    byId("drawing").replaceChildren(this.#drawn?.picture ?? html("p", {}, "Choose a series above to draw it."));
    this.#read(this.#index);
  }

  #point(event) {
    if (!this.#drawn) return;
    const x = event.clientX - this.#plot.getBoundingClientRect().left;
    const distances = this.#drawn.xs.map((each) => Math.abs(each - x));
    const nearest = distances.lastIndexOf(Math.min(...distances));
    if (nearest !== this.#index) this.#read(nearest);
  }

  #key(event) {
    const last = this.#times.length - 1;
    const from = this.#index ?? last;
    const steps = { ArrowLeft: Math.max(0, from - 1), ArrowRight: Math.min(last, from + 1) };
    const to = { ...steps, Home: 0, End: last, Escape: null };
    if (!(event.key in to) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#read(to[event.key]);
  }

  #read(wanted) {
    const index = (this.#index = this.#drawn ? wanted : null);
    const readout = byId("readout");
    this.#drawn?.mark(index);
    if (index === null) return readout.replaceChildren();
    const rows = this.#visible.map((each) => {
      const value = each.values[index] === null ? "none" : exact(each.values[index]);
      return html("p", {}, swatch(each), html("span", {}, each.name), " ", html("strong", {}, value));
    });
    readout.replaceChildren(html("p", { class: "when" }, instant(this.#times[index])), ...rows);
    const x = this.#drawn.xs[index];
    const beside = x > this.#width / 2 ? x - 14 - readout.offsetWidth : x + 14;
    readout.style.translate = `${Math.round(Math.max(0, Math.min(beside, this.#width - readout.offsetWidth)))}px`;
  }
}
