// The page's two ways to the server: a socket that brings screens, and requests that act.

const RETRY_MILLISECONDS = 1000;

export class Connection {
  #socket;
  #viewpoint;
  #contents = new Map();
  #queue = Promise.resolve();

  /** `onStatus` is told "open", "lost" or "locked". */
  constructor({ onScreen, onStatus }) {
    this.onScreen = onScreen;
    this.onStatus = onStatus;
    this.#open();
  }

  look(viewpoint) {
    this.#viewpoint = viewpoint;
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(viewpoint));
  }

  /** Actions go one at a time, so that a form is never submitted ahead of what was typed in it. */
  act(action, fields) {
    this.#queue = this.#queue.then(() => post(action, fields));
    return this.#queue;
  }

  #open() {
    const url = new URL("live", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => {
      if (this.#viewpoint) this.look(this.#viewpoint);
      this.onStatus("open");
    };
    this.#socket.onmessage = ({ data }) => this.onScreen(this.#withContents(JSON.parse(data)));
    this.#socket.onclose = async () => {
      const probe = await fetch("./", { method: "HEAD" }).catch(() => null);
      this.onStatus(probe?.status === 401 ? "locked" : "lost");
      setTimeout(() => this.#open(), RETRY_MILLISECONDS);
    };
  }

  /** The server leaves out the contents of messages that were in its previous screen. */
  #withContents(screen) {
    const earlier = this.#contents;
    this.#contents = new Map();
    const complete = (stub) => {
      this.#contents.set(stub.ts, screen.contents[stub.ts] ?? earlier.get(stub.ts));
      return { ...this.#contents.get(stub.ts), ...stub };
    };
    return { ...screen, messages: screen.messages.map(complete), thread_messages: screen.thread_messages.map(complete) };
  }
}

/** Never rejects. A failure is `{problem}`, with `reachedBot` if only the bot's answer is missing. */
async function post(action, fields) {
  try {
    const response = await fetch(`act/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(fields),
    });
    if (!response.headers.get("Content-Type")?.includes("json")) return { problem: await response.text() };
    return { ...(await response.json()), reachedBot: response.status === 504 };
  } catch {
    return { problem: "Watchbill is not running, so nothing was sent." };
  }
}
