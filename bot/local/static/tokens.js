// The pieces that mrkdwn and Markdown share: links, mentions, dates and code.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const SAFE_URL = /^(https?:\/\/|mailto:)/i;
const BROADCASTS = Object.freeze(["!here", "!channel", "!everyone"]);
const COPIED_MILLISECONDS = 1500;

export function unescape(text) {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

export function link(url, ...children) {
  if (!SAFE_URL.test(url)) return h("span", {}, children);
  const isPermalink = url.startsWith(new URL("archives/", location.href).href);
  return h("a", { href: url, target: !isPermalink && "_blank", rel: "noopener noreferrer" }, children);
}

export function openLink(url) {
  if (SAFE_URL.test(url)) window.open(url, "_blank", "noopener,noreferrer");
}

/** `inside` is what stood between the angle brackets. */
export function token(inside, { directory, calendar }) {
  const [target, ...rest] = unescape(inside).split("|");
  const label = rest.join("|");
  const chip = (text, isMine) => h("span.mention", { class: isMine && "mine" }, text);

  if (/^@[UW]\w+$/.test(target)) {
    const user = directory.user(target.slice(1));
    return chip(`@${user.name}`, user.id === directory.me.id);
  }
  if (/^#[CGD]\w+$/.test(target)) {
    const channel = directory.channel(target.slice(1));
    if (!channel) return h("span.mention.hidden-place", {}, icon("lock"), "private channel");
    return h("a.mention", { href: target }, directory.placeName(channel.id));
  }
  if (BROADCASTS.includes(target)) return chip(`@${target.slice(1)}`, true);
  if (target.startsWith("!subteam^")) {
    const group = directory.groups.find(({ id }) => target === `!subteam^${id}`);
    return chip(group ? `@${group.handle}` : label || "@unknown-group");
  }
  const [, seconds, template, url] = target.match(/^!date\^(\d{1,11})\^([^^]+)(?:\^(.+))?$/) ?? [];
  if (seconds) {
    const source = { "data-seconds": seconds, "data-template": template };
    const time = h("time", { title: calendar.full(seconds), ...source }, calendar.template(seconds, template));
    return url ? link(url, time) : time;
  }
  return SAFE_URL.test(target) ? link(target, label || target) : h("span", {}, `<${unescape(inside)}>`);
}

/** Keeps "in 2 minutes" and "today" true while the page stays open. */
export function refreshDates(calendar) {
  for (const time of document.querySelectorAll("time[data-template]")) {
    const text = calendar.template(time.dataset.seconds, time.dataset.template);
    if (text !== time.textContent) time.textContent = text;
  }
}

export function codeBlock(source) {
  const button = h("button.icon-button.copy", { type: "button", "aria-label": "Copy", title: "Copy" }, icon("copy"));
  const code = h("code", {}, source);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(source);
    } catch {
      getSelection().selectAllChildren(code); // the browser said no, so leave it ready for Ctrl+C
      return;
    }
    fill(button, icon("check"));
    setTimeout(() => fill(button, icon("copy")), COPIED_MILLISECONDS);
  };
  return h("div.code-block", {}, h("pre", {}, code), button);
}
