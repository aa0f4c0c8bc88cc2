// A list of Block Kit blocks, in a message, a modal or the Home tab.

import { drawControl, initialValue } from "./controls.js";
import { fill, h, KeyedList, setAttribute, uniqueId } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { markdown } from "./markdown.js";
import { textObject } from "./mrkdwn.js";
import { confirmed } from "./overlays.js";
import { openLink } from "./tokens.js";

const TYPING_PAUSE_MILLISECONDS = 250;
const TEXT_FIELDS = Object.freeze(["plain_text_input", "number_input"]);
const FOCUSABLE = "select, input, textarea, button";

export class Blocks {
  node = h("div.blocks");
  #list = new KeyedList(this.node);
  #values = {};
  #unsent = new Map();
  #timer;

  /** `where` tells the server which message or view these are in. */
  constructor(scene, where) {
    this.scene = scene;
    this.where = where;
  }

  show({ blocks, values = {}, errors = {} }) {
    this.#values = values;
    const nodes = this.#list.show(
      blocks.map((block) => ({
        key: block.block_id,
        state: block.type === "input" ? identityOfInput(block) : block,
        build: () => this.#draw(block),
      })),
    );
    blocks.forEach((block, index) => block.type === "input" && describeInput(nodes[index], block, errors[block.block_id]));
    return this.node;
  }

  /** Sends any typing that is still waiting for a pause. */
  flush() {
    clearTimeout(this.#timer);
    for (const fields of this.#unsent.values()) this.scene.act("operate", fields);
    this.#unsent.clear();
  }

  #draw(block) {
    const text = (object) => textObject(object, this.scene);
    switch (block.type) {
      case "header":
        return h("h3.block-header", {}, withEmoji(block.text.text));
      case "divider":
        return h("hr");
      case "markdown":
        return markdown(block.tree, this.scene);
      case "context":
        return h("div.block-context", {}, block.elements.map(text));
      case "actions":
        return h("div.block-actions", {}, block.elements.map((element) => this.#control(block, element)));
      case "input":
        return this.#input(block);
      default: {
        const fields = block.fields && h("div.fields", {}, block.fields.map(text));
        const accessory = block.accessory && h("div.accessory", {}, this.#control(block, block.accessory));
        return h("div.block-section", {}, h("div.section-text", {}, block.text && text(block.text), fields), accessory);
      }
    }
  }

  #input(block) {
    const control = this.#control(block, block.element);
    const [fieldId, notesId] = [uniqueId(), uniqueId()];
    const isGroup = control.matches(".ticks");
    const field = isGroup ? control : focusable(control);
    field.id = fieldId;
    field.setAttribute("aria-describedby", notesId);
    return h("div.block-input", {}, h("label.input-label", { for: !isGroup && fieldId }), control, h("div.notes", { id: notesId }));
  }

  #control(block, element) {
    const { block_id } = block;
    const { action_id } = element;
    const address = { ...this.where, block_id, action_id };
    const held = this.#values[block_id];
    const node = drawControl({
      element,
      scene: this.scene,
      value: held ? held[action_id] : initialValue(element),
      label: block.label?.text ?? element.placeholder?.text ?? block.text?.text ?? "Options",
      optional: Boolean(block.optional),
      dispatches: Boolean(block.dispatch_action),
      send: async (value, { url } = {}) => {
        if (element.confirm && !(await confirmed(element.confirm, textObject(element.confirm.text, this.scene)))) return false;
        if (url) openLink(url);
        this.flush();
        await this.scene.act("operate", { ...address, value });
        return true;
      },
      sendSoon: (value, { quietly }) => {
        this.#unsent.set(block_id, { ...address, value, quietly });
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.flush(), TYPING_PAUSE_MILLISECONDS);
      },
    });
    focusable(node).dataset.focus = `${block_id} ${action_id}`;
    focusable(node).toggleAttribute("data-focus-on-load", Boolean(element.focus_on_load));
    return node;
  }
}

function focusable(control) {
  return control.matches(FOCUSABLE) ? control : (control.querySelector("select") ?? control.querySelector(FOCUSABLE));
}

/** What would force an input to be rebuilt. Its wording is patched in place, so typing is never disturbed. */
function identityOfInput({ element, optional, dispatch_action }) {
  if (TEXT_FIELDS.includes(element.type)) {
    return [element.type, element.action_id, element.multiline, dispatch_action, element.dispatch_action_config];
  }
  return [Object.entries(element).filter(([key]) => !key.startsWith("initial_")), optional];
}

function describeInput(node, block, error) {
  const [label, , notes] = node.children;
  const field = node.querySelector("[aria-describedby]");
  const wording = JSON.stringify([block.label, block.optional, block.hint, block.element.placeholder, error]);
  if (node.dataset.wording === wording) return;
  node.dataset.wording = wording;
  fill(label, withEmoji(block.label.text), block.optional && h("span.optional", {}, " (optional)"));
  fill(notes, error && h("p.error", { role: "alert" }, error), block.hint && h("p.hint", {}, withEmoji(block.hint.text)));
  setAttribute(field, "aria-label", block.label.text);
  setAttribute(field, "aria-invalid", Boolean(error) && "true");
  if (TEXT_FIELDS.includes(block.element.type)) setAttribute(field, "placeholder", block.element.placeholder?.text);
}
