// What floats above the page for a moment: menus, questions, files and notices.

import { h, uniqueId } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { icon } from "./icons.js";

const GAP = 6;
const NOTICE_MILLISECONDS = 7000;

export function iconButton(name, label, onclick, attributes = {}) {
  return h("button.icon-button", { type: "button", "aria-label": label, title: label, onclick, ...attributes }, icon(name));
}

/** Each item is `{content, choose}`, with `checked` if the menu is a choice of one. */
export function openMenu(anchor, label, items, heading) {
  const buttons = items.map(({ content, choose, checked }) =>
    h(
      "button.menu-item",
      {
        type: "button",
        role: checked === undefined ? "menuitem" : "menuitemradio",
        "aria-checked": checked?.toString(),
        onclick: () => {
          menu.hidePopover();
          choose();
        },
      },
      content,
    ),
  );
  const menu = h("div.menu", { popover: "auto", role: "menu", "aria-label": label }, heading, buttons);
  menu.addEventListener("toggle", ({ newState }) => {
    anchor.setAttribute("aria-expanded", newState === "open");
    if (newState === "closed") menu.remove();
  });
  menu.addEventListener("keydown", (event) => {
    const position = buttons.indexOf(document.activeElement);
    const target = { ArrowDown: position + 1, ArrowUp: position - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Tab") menu.hidePopover();
    if (target === undefined) return;
    event.preventDefault();
    buttons.at(target % buttons.length).focus();
  });
  // Outside an open dialog, it would be inert.
  (anchor.closest("dialog") ?? document.body).append(menu);
  menu.showPopover();
  place(menu, anchor.getBoundingClientRect());
  (buttons[items.findIndex((item) => item.checked)] ?? buttons[0]).focus();
}

function place(menu, anchor) {
  const fitsBelow = anchor.bottom + GAP + menu.offsetHeight < innerHeight;
  const fitsRight = anchor.left + menu.offsetWidth + GAP < innerWidth;
  menu.style.top = `${Math.max(GAP, fitsBelow ? anchor.bottom + GAP : anchor.top - GAP - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(GAP, fitsRight ? anchor.left : anchor.right - menu.offsetWidth)}px`;
}

/** Resolves with the dialog's return value once it closes. */
function showDialog(role, size, title, body, footer) {
  const titleId = uniqueId();
  const dialog = h(
    `dialog.dialog.${size}`,
    { role, "aria-labelledby": titleId },
    h("header", {}, h("h2", { id: titleId }, title), iconButton("close", "Close", () => dialog.close())),
    h("div.dialog-body", {}, body),
    h("footer", {}, footer((answer) => dialog.close(answer))),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

export async function confirmed({ title, confirm, deny, style }, body) {
  const answer = await showDialog("alertdialog", "narrow", withEmoji(title.text), body, (close) => [
    h("button.button", { type: "button", autofocus: true, onclick: () => close("no") }, withEmoji(deny.text)),
    h("button.button.solid", { type: "button", class: style ?? "primary", onclick: () => close("yes") }, withEmoji(confirm.text)),
  ]);
  return answer === "yes";
}

export async function showFile(name, url) {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok) return notify(`${name} could not be opened.`);
  const text = h("pre.file-text", { tabindex: 0 }, await response.text());
  await showDialog("dialog", "wide", name, text, () => h("a.button", { href: url, download: name }, "Download"));
}

export function notify(text) {
  document.querySelector(".notice")?.remove();
  const notice = h("div.notice", { popover: "manual", role: "alert" }, text);
  document.body.append(notice);
  notice.showPopover();
  setTimeout(() => notice.remove(), NOTICE_MILLISECONDS);
}
