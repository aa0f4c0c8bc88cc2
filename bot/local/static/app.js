// Ties the page together. The address says where the person is; the server says what is there.

import { Connection } from "./connection.js";
import { Calendar } from "./dates.js";
import { listenForKeys } from "./keys.js";
import { Modals } from "./modals.js";
import { notify } from "./overlays.js";
import { Conversation, Heading, Home, Thread } from "./panes.js";
import { Directory } from "./people.js";
import { Sidebar } from "./sidebar.js";
import { refreshDates } from "./tokens.js";

const MESSAGES_PER_PAGE = 100;
const DATE_REFRESH_MILLISECONDS = 10_000;
const STATUS_TEXT = Object.freeze({
  open: "",
  lost: "Watchbill is not running. This page will reconnect when it is back.",
  locked: "Watchbill has a new link. Open the one that it printed when it started.",
});

const byId = (id) => document.getElementById(id);

/** The address ends in `#home`, `#CHANNEL` or `#CHANNEL/THREAD`. */
function route() {
  const [place, thread] = location.hash.slice(1).split("/");
  return { isHome: place === "home", channel: (place !== "home" && place) || null, thread: thread || null };
}

class App {
  #user = sessionStorage.getItem("user") ?? "";
  #limit = MESSAGES_PER_PAGE;
  #scene;
  #shownPlace;
  #openedTab;

  #sidebar = new Sidebar(byId("sidebar"));
  #heading = new Heading(byId("heading"), byId("tabs"), { toggleSidebar: () => this.#sidebar.toggle() });
  #conversation = new Conversation(byId("conversation"), { showEarlier: () => this.#look(this.#limit + MESSAGES_PER_PAGE) });
  #thread = new Thread(byId("thread"), { close: () => this.#closeThread() });
  #home = new Home(byId("home"));
  #modals = new Modals();
  #connection = new Connection({ onScreen: (screen) => this.#show(screen), onStatus: (status) => this.#showStatus(status) });

  start() {
    history.replaceState(null, "", location.pathname + location.hash); // drops the token
    addEventListener("hashchange", () => this.#look());
    document.addEventListener("visibilitychange", () => this.#look());
    listenForKeys({
      focusComposer: () => this.#focusComposer(),
      stepConversation: (step) => this.#sidebar.step(step),
      dismiss: () => (this.#sidebar.isOpen ? this.#sidebar.close() : this.#closeThread()),
    });
    setInterval(() => this.#scene && refreshDates(this.#scene.calendar), DATE_REFRESH_MILLISECONDS);
    this.#look();
  }

  #closeThread() {
    const { channel, thread } = route();
    if (thread) location.hash = channel;
  }

  #focusComposer() {
    (this.#thread.node.hidden ? this.#conversation : this.#thread).composer.focus();
  }

  #look(limit = this.#limit) {
    const { channel, thread } = route();
    this.#limit = limit;
    this.#sidebar.close();
    this.#connection.look({ user: this.#user, channel, thread, limit, visible: !document.hidden });
  }

  #actAs(user, place) {
    this.#user = user;
    sessionStorage.setItem("user", user);
    if (place) history.pushState(null, "", `#${place}`);
    this.#look();
  }

  #showStatus(status) {
    byId("connection").textContent = STATUS_TEXT[status];
    this.#openedTab = null; // a service that has restarted has to publish Home again
  }

  #show(screen) {
    const { isHome, channel: channelId, thread } = route();
    if (!screen.users.some(({ id }) => id === this.#user)) this.#user = screen.me;
    if (screen.me !== this.#user || screen.channel !== channelId || screen.thread !== thread) return; // overtaken

    const scene = this.#sceneFor(screen);
    const { directory } = scene;
    const channel = isHome ? directory.direct : [...directory.joined, directory.direct].find(({ id }) => id === channelId);
    if (!channel || (isHome && !directory.hasHomeTab)) {
      const fallback = isHome || channelId?.startsWith("D") ? directory.direct : (directory.joined[0] ?? directory.direct);
      history.replaceState(null, "", `#${fallback.id}`);
      this.#look();
      return;
    }

    this.#sidebar.show(channel.id, scene);
    this.#heading.show(channel, isHome, scene);
    this.#home.node.hidden = !isHome;
    this.#conversation.node.hidden = isHome;
    if (isHome) this.#home.show(screen.home, scene);
    else this.#conversation.show(channel, screen, scene);
    this.#thread.show(screen, scene);
    this.#arrive(channel, isHome, scene);
    this.#modals.show(screen.modals, scene);

    const mentions = screen.channels.reduce((sum, entry) => sum + (entry.mentions ?? 0), 0);
    document.title = `${mentions ? `(${mentions}) ` : ""}${directory.placeName(channel.id)} · Local workspace`;
  }

  #arrive(channel, isHome, scene) {
    const place = this.#user + location.hash;
    if (place !== this.#shownPlace && !isHome) this.#focusComposer();
    this.#shownPlace = place;

    const tab = channel.is_im ? `${this.#user} ${isHome}` : null;
    if (tab && tab !== this.#openedTab) scene.act("open-tab", { tab: isHome ? "home" : "messages" });
    this.#openedTab = tab;
  }

  /** What every part needs to draw and to act. It lasts as long as the person does, so old nodes stay current. */
  #sceneFor(screen) {
    const directory = new Directory(screen);
    if (this.#scene?.directory.me.id !== screen.me) {
      this.#scene = {
        calendar: new Calendar(directory.me.tz),
        actAs: (user, place) => this.#actAs(user, place),
        openThread: (ts) => (location.hash = `${route().channel}/${ts}`),
        act: async (action, fields) => {
          const answer = await this.#connection.act(action, { user: screen.me, ...fields });
          if (answer.problem && !fields?.quietly) notify(answer.problem);
          return answer;
        },
      };
    }
    return Object.assign(this.#scene, { directory, shortcuts: screen.shortcuts });
  }
}

new App().start();
