// The acting person's stack of modals. One dialog shows the top of it.

import { Blocks } from "./blocks.js";
import { h, uniqueId } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { iconButton } from "./overlays.js";

export class Modals {
  #dialog = h("dialog.dialog.modal", { role: "dialog" });
  #forms = new Map();
  #dismissed = new WeakSet();
  #top;

  constructor() {
    document.body.append(this.#dialog);
    this.#dialog.addEventListener("cancel", (event) => {
      event.preventDefault();
      this.#dismiss(true);
    });
  }

  show(views, scene) {
    const formFor = ({ id }) => this.#forms.get(id) ?? new Form(id, scene, { dismiss: (wholeStack) => this.#dismiss(wholeStack) });
    this.#forms = new Map(views.map((view) => [view.id, formFor(view)]));
    const view = views.at(-1);
    const top = this.#forms.get(view?.id);
    if (!top || this.#dismissed.has(top)) {
      this.#hide();
      return;
    }
    const isNew = top !== this.#top;
    this.#top = top;
    top.show(view, views.length > 1);
    if (isNew) this.#dialog.replaceChildren(top.node);
    this.#dialog.setAttribute("aria-labelledby", top.titleId);
    if (!this.#dialog.open) this.#dialog.showModal();
    if (isNew) top.focus();
  }

  /** Goes at once, without waiting for the server, so that the next keys do not land in the form. */
  #dismiss(wholeStack) {
    this.#dismissed.add(this.#top);
    this.#top.close(wholeStack);
    this.#hide();
  }

  #hide() {
    if (!this.#top) return;
    this.#top = undefined;
    this.#dialog.close();
    this.#dialog.replaceChildren();
    // Chromium gives the focus back without a caret, and typing would go nowhere.
    const returnedTo = document.activeElement;
    returnedTo.blur();
    returnedTo.focus({ preventScroll: true });
  }
}

/** Enter alone adds a line to a text area. */
function isSendKey({ key, ctrlKey, metaKey }) {
  return key === "Enter" && (ctrlKey || metaKey);
}

class Form {
  titleId = uniqueId();
  #title = h("h2", { id: this.titleId });
  #back = iconButton("back", "Back", () => this.close(false));
  #cancel = h("button.button", { type: "button" });
  #submit = h("button.button.solid.primary", { type: "submit" });
  #body = h("div.dialog-body", { tabindex: -1 });

  constructor(viewId, scene, { dismiss }) {
    this.scene = scene;
    this.blocks = new Blocks(scene, { view: viewId });
    this.#body.append(this.blocks.node);
    this.#cancel.onclick = () => (this.#back.hidden ? dismiss(false) : this.close(false));
    this.node = h(
      "form",
      { novalidate: true, onsubmit: (event) => this.#send(event), onkeydown: (event) => isSendKey(event) && this.#send(event) },
      h("header", {}, this.#back, scene.directory.avatar(scene.directory.bot), this.#title, iconButton("close", "Dismiss", () => dismiss(true))),
      this.#body,
      h("footer", {}, this.#cancel, this.#submit),
    );
  }

  show(view, isStacked) {
    this.view = view;
    this.#title.textContent = withEmoji(view.title);
    this.#cancel.textContent = view.close ?? (view.submit ? "Cancel" : "Close");
    this.#submit.textContent = view.submit ?? "";
    this.#submit.hidden = !view.submit;
    this.#back.hidden = !isStacked;
    this.blocks.show(view);
  }

  focus() {
    const first = this.#body.querySelector("[data-focus-on-load]") ?? this.#body.querySelector(".block-input [data-focus]");
    (first ?? this.#body).focus({ preventScroll: !first?.hasAttribute("data-focus-on-load") });
  }

  close(wholeStack) {
    this.blocks.flush();
    this.scene.act("close", { whole_stack: wholeStack });
  }

  async #send(event) {
    event.preventDefault();
    if (!this.view.submit || this.#submit.ariaBusy) return;
    this.#submit.ariaBusy = "true";
    this.blocks.flush();
    const { errors = {} } = await this.scene.act("submit");
    this.#submit.ariaBusy = null;
    const invalid = this.blocks.node.children[this.view.blocks.findIndex(({ block_id }) => Object.hasOwn(errors, block_id))];
    invalid?.querySelector("[data-focus]").focus({ preventScroll: true });
    invalid?.scrollIntoView({ block: "center" });
  }
}
