// The list of conversations, and the switch that picks whom to act as.

import { h, KeyedList } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton, openMenu } from "./overlays.js";

const OPEN = "sidebar-open";

export class Sidebar {
  #places = new KeyedList(h("nav.places", { "aria-label": "Conversations" }));
  #footer = new KeyedList(h("div.sidebar-footer"));
  #scene;

  constructor(node) {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
    const name = h("div", {}, h("strong", {}, "Watchbill"), h("small", {}, "Local workspace"));
    const brand = h("header.brand", {}, h("img.avatar", { src: "static/mark.svg", alt: "" }), name);
    brand.append(iconButton("theme", "Switch between light and dark", switchTheme));
    node.append(brand, this.#places.node, this.#footer.node);
    node.after(h("div.scrim", { onclick: () => this.close() }));
    this.#places.node.addEventListener("click", () => this.close());
  }

  /** In a narrow window the sidebar is a drawer. In a wide one, being open changes nothing. */
  get isOpen() {
    return document.body.classList.contains(OPEN);
  }

  toggle() {
    if (document.body.classList.toggle(OPEN)) this.#places.node.querySelector("[aria-current]")?.focus();
  }

  close() {
    document.body.classList.remove(OPEN);
  }

  /** Goes to the conversation above or below the current one. */
  step(direction) {
    const links = [...this.#places.node.querySelectorAll("a")];
    links.at((links.findIndex((link) => link.ariaCurrent) + direction) % links.length)?.click();
  }

  show(currentId, scene) {
    this.#scene = scene;
    const { directory } = scene;
    const heading = (text) => ({ key: text, build: () => h("h2", {}, text) });
    const row = (channel) => ({
      key: channel.id,
      state: [channel, channel.id === currentId],
      build: () => placeLink(channel, channel.id === currentId, directory),
    });
    const channels = directory.joined.filter((channel) => !channel.is_archived);
    this.#places.show([heading("Channels"), ...channels.map(row), heading("Apps"), row(directory.direct)]);

    const waiting = directory.people.filter((person) => person.id !== directory.me.id && person.waiting);
    this.#footer.show([
      { key: "waiting", state: waiting, build: () => this.#waitingList(waiting) },
      { key: "switcher", state: directory.me.id, build: () => this.#switcher(directory.me) },
    ]);
  }

  #waitingList(people) {
    const shortcut = (person) =>
      h(
        "button.waiting-person",
        { type: "button", onclick: () => this.#scene.actAs(person.id, person.waiting_at) },
        this.#scene.directory.avatar(person),
        h("span.name", {}, `Waiting for ${person.real_name.split(" ")[0]}`),
        badge(person.waiting),
      );
    return h("div.waiting", {}, people.map(shortcut));
  }

  #switcher(me) {
    const button = h(
      "button.switcher",
      { type: "button", "aria-haspopup": "menu", "data-focus": "switcher", onclick: () => this.#choosePerson(button) },
      this.#scene.directory.avatar(me),
      h("span.name", {}, h("small", {}, "Acting as "), h("strong", {}, me.real_name)),
      icon("switch"),
    );
    return button;
  }

  #choosePerson(anchor) {
    const { directory, actAs } = this.#scene;
    const items = directory.people.map((person) => ({
      checked: person.id === directory.me.id,
      choose: () => actAs(person.id),
      content: [
        directory.avatar(person),
        h("span.name", {}, h("strong", {}, person.real_name), h("small", {}, `@${person.name} · ${person.role} · ${person.tz}`)),
        badge(person.waiting),
        person.id === directory.me.id && icon("check"),
      ],
    }));
    openMenu(anchor, "Act as", items, h("p.menu-heading", { "aria-hidden": "true" }, "See the workspace as"));
  }
}

function badge(count) {
  return count > 0 && h("span.badge", { role: "img", "aria-label": `${count} waiting` }, count > 99 ? "99+" : `${count}`);
}

function placeLink(channel, isCurrent, directory) {
  const href = channel.is_im && directory.hasHomeTab && !channel.unread ? "#home" : `#${channel.id}`;
  return h(
    "a.place",
    { href, class: channel.unread && "unread", "aria-current": isCurrent && "page", "data-focus": channel.id },
    channel.is_im ? directory.avatar(directory.bot) : icon(channel.is_private ? "lock" : "hash"),
    h("span.name", {}, channel.is_im ? directory.bot.real_name : channel.name),
    badge(channel.mentions) || (channel.unread > 0 && h("span.dot", { role: "img", "aria-label": "unread" })),
  );
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}
