// Slack's own markup.

import { h } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { codeBlock, link, token, unescape } from "./tokens.js";

const FENCE = /\n?```\n?([\s\S]+?)\n?```\n?/;
const QUOTE = /((?:^(?:>|&gt;).*\n?)+)/m;
const TOKEN = /<([^<>\n]+)>/g;
// Code, tokens and URLs are set aside while emphasis is read, since they may hold its marks.
const SLOT = "\uE000";
const ATOM = /`([^`\n]+)`|<([^<>\n]+)>|(\bhttps?:\/\/[^\s<>`]*[^\s<>`.,:;!?'")\]*_~])|\uE000/g;
const EMPHASIS = /(?<![\p{L}\p{N}])([*_~])(?!\s|\1)(.+?)\1(?![\p{L}\p{N}])/gu;
const EMPHASIS_TAGS = Object.freeze({ "*": "strong", _: "em", "~": "s" });

/** A Block Kit text object. */
export function textObject({ type, text, emoji }, scene) {
  if (type === "mrkdwn") return mrkdwn(text, scene);
  return h("div.text", {}, emoji === false ? text : withEmoji(text));
}

export function mrkdwn(source, scene) {
  const parts = source.split(FENCE).map((part, index) => (index % 2 ? codeBlock(asCode(part, scene)) : prose(part, scene)));
  return h("div.text", {}, parts);
}

function asCode(source, scene) {
  return source
    .split(TOKEN)
    .map((part, index) => (index % 2 ? token(part, scene).textContent : unescape(part)))
    .join("");
}

function prose(source, scene) {
  return source.split(QUOTE).map((part, index) => {
    if (index % 2 === 0) return inline(part, scene);
    return h("blockquote", {}, inline(part.replace(/^(>|&gt;) ?/gm, "").trimEnd(), scene));
  });
}

function inline(source, scene) {
  const atoms = [];
  const skeleton = source.replace(ATOM, (whole, code, inside, url) => {
    if (code) atoms.push(h("code", {}, asCode(code, scene)));
    else if (inside) atoms.push(token(inside, scene));
    else atoms.push(url ? link(unescape(url), unescape(url)) : whole);
    return SLOT;
  });
  return emphasised(withEmoji(skeleton), atoms);
}

function emphasised(skeleton, atoms) {
  const nodes = [];
  let position = 0;
  for (const found of skeleton.matchAll(EMPHASIS)) {
    nodes.push(filled(skeleton.slice(position, found.index), atoms));
    nodes.push(h(EMPHASIS_TAGS[found[1]], {}, emphasised(found[2], atoms)));
    position = found.index + found[0].length;
  }
  return [...nodes, filled(skeleton.slice(position), atoms)];
}

function filled(skeleton, atoms) {
  return skeleton.split(SLOT).map((text, index) => [index > 0 && atoms.shift(), unescape(text)]);
}
