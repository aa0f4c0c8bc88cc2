// The message box.

import { completions } from "./completion.js";
import { fill, h, setAttribute, uniqueId } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton } from "./overlays.js";

const LINES_RECALLED = 50;

export class Composer {
  #listId = uniqueId();
  #input = h("textarea", { rows: 1, "aria-autocomplete": "list", "aria-controls": this.#listId });
  #list = h("div.completions", { id: this.#listId, role: "listbox", "aria-label": "Suggestions", hidden: true });
  #usage = h("p.usage");
  #send = iconButton("send", "Send", () => this.#submit(), { disabled: true });
  node = h("div.composer", {}, this.#list, h("div.composer-box", {}, this.#input, this.#send), this.#usage);

  #drafts = new Map();
  #draftKey;
  #sent = [];
  #recalled = 0;
  #completion = { candidates: [] };
  #highlighted = 0;
  #place;
  #scene;

  constructor({ onSend }) {
    this.onSend = onSend;
    this.#input.addEventListener("input", () => this.#changed({ suggest: true }));
    this.#input.addEventListener("keydown", (event) => this.#onKey(event));
    for (const type of ["blur", "click"]) this.#input.addEventListener(type, () => this.#offer({ candidates: [] }));
    // Otherwise the box would lose focus, and the list would close before the click lands.
    this.#list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** `place` is `{channel, thread}`. */
  show(place, label, scene) {
    const [before, after] = [this.#draftKey, JSON.stringify([scene.directory.me.id, place])];
    this.#draftKey = after;
    this.#place = place;
    this.#scene = scene;
    this.#input.ariaLabel = this.#input.placeholder = label;
    if (before === after) return;
    this.#drafts.set(before, this.#input.value);
    this.#setText(this.#drafts.get(after) ?? "");
  }

  focus() {
    this.#input.focus();
  }

  propose(text) {
    this.#setText(text);
    this.focus();
  }

  #setText(text) {
    this.#input.value = text;
    this.#changed({ suggest: false });
  }

  #changed({ suggest }) {
    const input = this.#input;
    const { directory } = this.#scene;
    const inThread = Boolean(this.#place.thread);
    this.#send.disabled = !input.value.trim();
    input.style.height = "auto";
    if (input.value) input.style.height = `${input.scrollHeight}px`;
    this.#offer(suggest ? completions(input.value.slice(0, input.selectionStart), directory, { inThread }) : { candidates: [] });

    const command = !inThread && directory.commands.find((entry) => input.value.startsWith(`${entry.command} `));
    const key = (name) => h("kbd", {}, name);
    if (command) fill(this.#usage, h("strong", {}, command.command), ` ${command.usage_hint ?? command.description}`);
    else if (input.value || inThread) fill(this.#usage, key("Enter"), " to send, ", key("Shift+Enter"), " for a new line");
    else fill(this.#usage, key("/"), " for commands, ", key("@"), " for people, ", key("↑"), " for what you sent before");
  }

  #offer(completion) {
    this.#completion = completion;
    this.#list.hidden = !completion.candidates.length;
    const row = (candidate, index) =>
      h(
        "div.completion",
        { id: `${this.#listId}-${index}`, role: "option", onclick: () => this.#complete(candidate) },
        candidate.user ? this.#scene.directory.avatar(candidate.user) : candidate.text[0] === "@" && icon("people"),
        h("strong", {}, candidate.text),
        h("span", {}, candidate.detail),
        candidate.hint && h("small", {}, candidate.hint),
      );
    fill(this.#list, completion.candidates.map(row));
    this.#highlight(0);
  }

  #highlight(position) {
    const rows = [...this.#list.children];
    this.#highlighted = rows.length && (position + rows.length) % rows.length;
    rows.forEach((row, index) => (row.ariaSelected = index === this.#highlighted));
    rows[this.#highlighted]?.scrollIntoView({ block: "nearest" });
    setAttribute(this.#input, "aria-activedescendant", rows[this.#highlighted]?.id);
  }

  #complete({ text }) {
    const { start, word } = this.#completion;
    this.#input.setRangeText(`${text} `, start, start + word.length, "end");
    this.#changed({ suggest: false });
  }

  #onKey(event) {
    if (event.isComposing || event.shiftKey || event.altKey) return;
    const candidate = this.#completion.candidates[this.#highlighted];
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isUntouched = this.#input.value === (this.#sent[this.#recalled] ?? "");
    // Enter after a word that is already whole sends the line.
    const completes = event.key === "Tab" || (event.key === "Enter" && candidate?.text !== this.#completion.word);

    if (candidate && step) this.#highlight(this.#highlighted + step);
    else if (candidate && completes) this.#complete(candidate);
    else if (candidate && event.key === "Escape") this.#offer({ candidates: [] });
    else if (event.key === "Enter") this.#submit();
    else if (step && (isUntouched || !this.#input.value)) this.#recall(step);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #recall(step) {
    const from = this.#input.value ? this.#recalled : this.#sent.length;
    this.#recalled = Math.min(Math.max(from + step, 0), this.#sent.length);
    this.#setText(this.#sent[this.#recalled] ?? "");
  }

  async #submit() {
    const text = this.#input.value;
    if (!text.trim()) return;
    this.#sent = [...this.#sent.filter((line) => line !== text), text].slice(-LINES_RECALLED);
    this.#recalled = this.#sent.length;
    this.propose("");
    this.onSend();
    const { problem, reachedBot } = await this.#scene.act("type", { ...this.#place, text });
    if (problem && !reachedBot && !this.#input.value) this.#setText(text);
  }
}
