// What stands above the first message of a conversation, or in an empty Home tab.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export function welcome(suggestions, { directory }, propose) {
  const suggestion = (line) => {
    const [command] = line.split(" ", 1);
    const text = h("span", {}, h("strong", {}, command), line.slice(command.length));
    return h("button.suggestion", { type: "button", onclick: () => propose(line) }, text, icon("send"));
  };
  return h(
    "section.opening.welcome",
    {},
    directory.avatar(directory.bot),
    h("h2", {}, "Welcome to Watchbill"),
    h(
      "p",
      {},
      "This is a stand-in for Slack that runs on your machine. The people are made up, ",
      "but the bot is the same one that you would add to your own workspace.",
    ),
    suggestions.length > 0 && [h("h3", {}, "Pick one to try, then press Enter"), h("div.suggestions", {}, suggestions.map(suggestion))],
    h(
      "p.aside",
      {},
      h("span.faces", {}, directory.people.map((person) => directory.avatar(person))),
      h("span", {}, `You are ${directory.me.real_name}. To act as a colleague, use the switch at the foot of the sidebar.`),
    ),
  );
}

export function beginning(channel, { directory }) {
  const { bot } = directory;
  if (channel.is_im) {
    const text = `Only you and ${bot.real_name} see this conversation. Anything meant just for you arrives here.`;
    return h("section.opening", {}, directory.avatar(bot), h("h2", {}, bot.real_name), h("p", {}, text));
  }
  const invitation = [` ${bot.real_name} cannot post here until someone types `, h("code", {}, `/invite @${bot.name}`), "."];
  return h(
    "section.opening",
    {},
    h("span.emblem", {}, icon(channel.is_private ? "lock" : "hash")),
    h("h2", {}, channel.name),
    h("p", {}, `This is the start of ${channel.is_private ? "the private channel " : ""}#${channel.name}.`, !channel.is_member && invitation),
  );
}

export function emptyHome({ directory }) {
  return h(
    "section.opening.empty",
    {},
    directory.avatar(directory.bot),
    h("h2", {}, "Nothing here yet"),
    h("p", {}, `${directory.bot.real_name} keeps an overview of its work on this tab. Send it a command in any channel to begin.`),
  );
}
