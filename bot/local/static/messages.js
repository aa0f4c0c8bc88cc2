// A scrolling list of messages: a channel, or one thread.

import { Blocks } from "./blocks.js";
import { h, KeyedList } from "./dom.js";
import { icon } from "./icons.js";
import { mrkdwn } from "./mrkdwn.js";
import { iconButton, openMenu, showFile } from "./overlays.js";

const GROUPING_SECONDS = 300;
const NEAR_BOTTOM_PIXELS = 60;

export class MessageList {
  #list = new KeyedList(h("div.messages", { role: "log", "aria-label": "Messages" }));
  node = h("div.scroller", { tabindex: -1 }, this.#list.node);
  #place;
  #oldest;
  #followsNewest = true;
  #lastScrollTop = 0;

  constructor({ isThread }) {
    this.isThread = isThread;
    this.node.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.node;
      if (scrollHeight - scrollTop - clientHeight < NEAR_BOTTOM_PIXELS) this.#followsNewest = true;
      else if (scrollTop < this.#lastScrollTop) this.#followsNewest = false;
      this.#lastScrollTop = scrollTop;
    });
    new ResizeObserver(() => this.#followsNewest && this.scrollToNewest()).observe(this.node);
  }

  /** `place` names whose view of which conversation this is. `opening` is the items above the first message. */
  show(place, messages, scene, opening = []) {
    if (place !== this.#place) {
      this.#list.show([]);
      this.#followsNewest = true;
    }
    this.#place = place;
    const gainsEarlier = messages[0]?.ts < this.#oldest;
    const fromBottom = this.node.scrollHeight - this.node.scrollTop;
    this.#oldest = messages[0]?.ts;
    this.#list.show([...opening, ...messages.flatMap((message, index) => this.#items(message, index, messages, scene))]);
    if (this.#followsNewest) this.scrollToNewest();
    else if (gainsEarlier) this.node.scrollTop = this.node.scrollHeight - fromBottom;
  }

  scrollToNewest() {
    this.#followsNewest = true;
    this.node.scrollTop = this.node.scrollHeight;
  }

  #items(message, index, messages, scene) {
    const previous = messages[index - 1];
    const divider = this.#dividerBefore(message, index, messages, scene);
    const isFirstNew = message.is_new && !previous?.is_new;
    const continues = !divider && !isFirstNew && Boolean(previous) && continuesFrom(previous, message);
    const row = {
      key: message.ts,
      state: [message.edited, message.replies, continues],
      build: () => drawMessage(message, scene, { continues, inThread: this.isThread }),
    };
    if (!divider && !isFirstNew) return [row];
    const build = () => h("div.divider", { class: isFirstNew && "new" }, divider && h("span", {}, divider), isFirstNew && h("strong", {}, "New"));
    return [{ key: `before ${message.ts}`, state: [divider, isFirstNew], build }, row];
  }

  #dividerBefore(message, index, messages, { calendar }) {
    if (this.isThread) return index === 1 && replyCount(messages.filter((reply) => !reply.is_ephemeral).length - 1);
    const isNewDay = index === 0 || calendar.day(messages[index - 1].ts) !== calendar.day(message.ts);
    return isNewDay && calendar.dayHeading(message.ts);
  }
}

/** Cards keep their own heading, or it would be hard to see where one ends. */
function continuesFrom(previous, message) {
  const isSimple = ({ blocks, replies, subtype, is_ephemeral }) => !(blocks.length || replies || subtype || is_ephemeral);
  return previous.user === message.user && message.ts - previous.ts < GROUPING_SECONDS && isSimple(previous) && isSimple(message);
}

function replyCount(count) {
  return count === 1 ? "1 reply" : `${count} replies`;
}

function drawMessage(message, scene, { continues, inThread }) {
  const { directory, calendar } = scene;
  const author = directory.user(message.user);
  const time = h("time.stamp", { title: calendar.full(message.ts) }, calendar.time(message.ts));
  const tag = ["App", "Guest", "External"].includes(author.role) && h("span.tag", {}, author.role.toUpperCase());
  const privately = message.is_ephemeral && h("span.privately", {}, icon("eye"), "Only visible to you");
  const node = h(
    "article.message",
    { "aria-label": `${author.real_name}, ${time.textContent}`, "data-ts": message.ts },
    h("div.gutter", {}, continues ? time : directory.avatar(author)),
    h(
      "div.message-body",
      {},
      !continues && h("div.byline", {}, h("strong", {}, author.real_name), tag, time, privately),
      content(message, scene),
      message.files.map((file) => fileCard(message, file)),
      message.edited && !message.is_ephemeral && h("span.edited", { title: calendar.full(message.edited) }, "(edited)"),
      message.replies && !inThread && repliesLink(message, scene),
    ),
    !message.is_ephemeral && toolbar(message, scene, inThread),
  );
  node.classList.toggle("continues", continues);
  node.classList.toggle("ephemeral", message.is_ephemeral);
  node.classList.toggle("membership", /^channel_/.test(message.subtype));
  return node;
}

function content(message, scene) {
  if (message.blocks.length) return new Blocks(scene, { channel: message.channel, ts: message.ts }).show(message);
  return message.is_mrkdwn ? mrkdwn(message.text, scene) : h("div.text", {}, message.text);
}

function fileCard(message, file) {
  const size = file.size < 1024 ? `${file.size} bytes` : `${Math.round(file.size / 1024)} KB`;
  const onclick = () => showFile(file.name, `files/${message.channel}/${message.ts}/${file.id}`);
  const details = file.title === file.name ? size : `${file.name} · ${size}`;
  return h("button.file", { type: "button", onclick }, icon("file"), h("span", {}, h("strong", {}, file.title), h("small", {}, details)));
}

function repliesLink({ ts, replies }, { directory, calendar, openThread }) {
  return h(
    "button.replies",
    { type: "button", onclick: () => openThread(ts) },
    replies.users.map((user) => directory.avatar(directory.user(user))),
    h("strong", {}, replyCount(replies.count)),
    replies.new > 0 && h("span.badge", {}, `${replies.new} new`),
    h("span", {}, calendar.template(replies.latest, "Last reply {date_short_pretty} at {time}")),
  );
}

function toolbar({ channel, ts, thread_ts }, scene, inThread) {
  const items = scene.shortcuts.map((name) => ({ content: name, choose: () => scene.act("shortcut", { channel, ts, name }) }));
  const more = iconButton("more", "More actions", () => openMenu(more, "Message actions", items), { "aria-haspopup": "menu" });
  const reply = iconButton("thread", "Reply in thread", () => scene.openThread(thread_ts ?? ts));
  return h("div.toolbar", {}, !inThread && reply, items.length > 0 && more);
}
