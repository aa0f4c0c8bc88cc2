// The parts of the window beside the sidebar.

import { Blocks } from "./blocks.js";
import { Composer } from "./composer.js";
import { h, KeyedList } from "./dom.js";
import { icon } from "./icons.js";
import { MessageList } from "./messages.js";
import { beginning, emptyHome, welcome } from "./openings.js";
import { iconButton } from "./overlays.js";

export class Heading {
  constructor(node, tabs, { toggleSidebar }) {
    this.toggleSidebar = toggleSidebar;
    this.title = new KeyedList(node);
    this.tabs = new KeyedList(tabs);
  }

  show(channel, isHome, { directory }) {
    const state = [channel.id, channel.members];
    this.title.show([
      { key: "menu", build: () => iconButton("menu", "Conversations", this.toggleSidebar) },
      { key: "title", state, build: () => title(channel, directory) },
    ]);
    const tab = (label, href, isSelected, count) => ({
      key: label,
      state: [href, isSelected, count],
      build: () =>
        h("a.tab", { href, role: "tab", "aria-selected": `${isSelected}`, "data-focus": label }, label, count > 0 && h("span.badge", {}, `${count}`)),
    });
    this.tabs.node.hidden = !(channel.is_im && directory.hasHomeTab);
    this.tabs.show([tab("Home", "#home", isHome), tab("Messages", `#${directory.direct.id}`, !isHome, directory.direct.unread)]);
  }
}

function title(channel, directory) {
  if (channel.is_im) {
    return h("div.title", {}, directory.avatar(directory.bot), h("h1", {}, directory.bot.real_name), h("span.tag", {}, "APP"));
  }
  const members = directory.users.filter((user) => channel.members.includes(user.id));
  const names = members.map((user) => user.real_name).join(", ");
  return h(
    "div.title",
    {},
    icon(channel.is_private ? "lock" : "hash"),
    h("h1", {}, channel.name),
    h("span.topic", {}, channel.topic.value),
    h("span.faces", { role: "img", title: names, "aria-label": `Members: ${names}` }, members.map((user) => directory.avatar(user))),
  );
}

export class Conversation {
  #messages = new MessageList({ isThread: false });
  composer = new Composer({ onSend: () => this.#messages.scrollToNewest() });

  constructor(node, { showEarlier }) {
    this.node = node;
    this.showEarlier = showEarlier;
    node.append(this.#messages.node, this.composer.node);
  }

  show(channel, screen, scene) {
    const opening = { key: "opening", state: [screen.has_earlier, channel.is_member], build: () => this.#opening(channel, screen, scene) };
    this.composer.show({ channel: channel.id, thread: null }, `Message ${scene.directory.placeName(channel.id)}`, scene);
    this.#messages.show(`${screen.me} ${channel.id}`, screen.messages, scene, [opening]);
  }

  #opening(channel, screen, scene) {
    if (screen.has_earlier) return h("button.button.earlier", { type: "button", onclick: this.showEarlier }, "Show earlier messages");
    return channel.is_general ? welcome(screen.suggestions, scene, (line) => this.composer.propose(line)) : beginning(channel, scene);
  }
}

export class Thread {
  #messages = new MessageList({ isThread: true });
  #where = h("span.topic");
  composer = new Composer({ onSend: () => this.#messages.scrollToNewest() });

  constructor(node, { close }) {
    this.node = node;
    const heading = h("header.heading", {}, h("div.title", {}, h("h2", {}, "Thread"), this.#where), iconButton("close", "Close thread", close));
    node.append(heading, this.#messages.node, this.composer.node);
  }

  show(screen, scene) {
    this.node.hidden = !screen.thread_messages.length;
    this.#messages.show(`${screen.me} ${screen.thread}`, screen.thread_messages, scene);
    if (this.node.hidden) return;
    this.#where.textContent = scene.directory.placeName(screen.channel);
    this.composer.show({ channel: screen.channel, thread: screen.thread }, "Reply…", scene);
  }
}

export class Home {
  #blocks;

  constructor(node) {
    this.node = node;
    this.content = new KeyedList(node);
  }

  show(view, scene) {
    const isEmpty = !view?.blocks.length;
    const build = () => {
      this.#blocks = isEmpty ? null : new Blocks(scene, { view: view.id });
      return this.#blocks?.node ?? emptyHome(scene);
    };
    this.content.show([{ key: "home", state: [view?.id, isEmpty], build }]);
    this.#blocks?.show(view);
  }
}
