// Who and what is in the workspace, as the acting person knows it.

import { h } from "./dom.js";

const SLACKBOT = Object.freeze({ id: "USLACKBOT", name: "slackbot", real_name: "Slackbot" });
const TINTS = 6;

export class Directory {
  constructor(screen) {
    this.users = screen.users;
    this.groups = screen.groups;
    this.channels = screen.channels.filter((channel) => !channel.is_im);
    this.direct = screen.channels.find((channel) => channel.is_im);
    this.commands = screen.commands;
    this.hasHomeTab = screen.has_home_tab;
    this.me = this.user(screen.me);
    this.bot = this.user(screen.bot);
  }

  get people() {
    return this.users.filter((user) => !user.is_bot && !user.deleted);
  }

  get joined() {
    return this.channels.filter((channel) => channel.members.includes(this.me.id));
  }

  user(id) {
    return [...this.users, SLACKBOT].find((user) => user.id === id) ?? { id, name: "unknown", real_name: "Unknown" };
  }

  channel(id) {
    return [...this.channels, this.direct].find((channel) => channel.id === id);
  }

  placeName(id) {
    const channel = this.channel(id);
    if (id.startsWith("D")) return this.bot.real_name;
    return channel ? `#${channel.name}` : "a private channel";
  }

  avatar(user) {
    if (user.id === this.bot.id) return h("img.avatar", { src: "static/mark.svg", alt: "" });
    const position = this.users.findIndex(({ id }) => id === user.id);
    const tint = position < 0 ? "tint-none" : `tint-${position % TINTS}`;
    return h("span.avatar", { class: tint, "aria-hidden": "true", "data-initial": [...user.real_name][0] });
  }
}
