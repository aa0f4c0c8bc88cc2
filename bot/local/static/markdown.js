// Draws the syntax tree that the server made of a `markdown` block.

import { h } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { codeBlock, link, token } from "./tokens.js";

const PLAIN_TAGS = /^(p|h[1-6]|ul|blockquote|strong|em|s|hr|thead|tbody|tr)$/;
const BARE_URL = /(\bhttps?:\/\/[^\s<>]*[^\s<>.,:;!?'")\]])/;
const TASK = /^\[([ xX])\] /;

export function markdown(tree, scene) {
  return h("div.markdown", {}, tree.map((node) => draw(node, scene, false)));
}

function draw(node, scene, inLink) {
  const children = (insideLink = inLink) => (node.children ?? []).map((child) => draw(child, scene, insideLink));
  switch (node.type) {
    case "text":
      return inLink ? node.text : node.text.split(BARE_URL).map((part, i) => (i % 2 ? link(part, part) : withEmoji(part)));
    case "softbreak":
    case "hardbreak":
      return h("br");
    case "slack_token":
      return token(node.text, scene);
    case "code_inline":
      return h("code", {}, node.text);
    case "fence":
    case "code_block":
      return codeBlock(node.text.replace(/\n$/, ""));
    case "link":
      return link(node.href, children(true));
    case "image":
      return link(node.src, node.children ? children(true) : node.src);
    case "ordered_list":
      return h("ol", { start: node.start }, children());
    case "list_item":
      return listItem(children());
    case "table":
      return h("div.table", {}, h("table", {}, children()));
    case "th":
    case "td":
      return h(node.type, { class: node.style?.replace("text-align:", "align-") }, children());
    default:
      return PLAIN_TAGS.test(node.tag) ? h(node.tag, {}, children()) : children();
  }
}

function listItem(children) {
  const item = h("li", {}, children);
  const start = item.firstChild?.firstChild;
  const [, mark] = (start instanceof Text && start.data.match(TASK)) || [];
  if (mark) {
    start.data = start.data.replace(TASK, "");
    start.before(h("input", { type: "checkbox", disabled: true, checked: mark !== " ", "aria-label": "Done" }));
    item.classList.add("task");
  }
  return item;
}
