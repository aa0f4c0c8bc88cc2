// Reads the data endpoint, asking only for what has changed.

const PATIENCE_MS = 40_000;

export class Locked extends Error {}

/** A long identifier would lose its last digits as a number. */
function keepingDigits(_key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? context.source : value;
}

export class Feed {
  #token;
  #known = new Map();

  constructor(token) {
    this.#token = token;
  }

  /** A part that has not changed is the same object as before. `latest` is null until there is a result. */
  async read() {
    if (!/^[!-~]{1,500}$/.test(this.#token)) throw new Locked();
    // Relative, so that it holds behind a proxy that adds a prefix.
    const url = `../data/${location.pathname.split("/").at(-1)}`;
    const latest = await this.#get(url, keepingDigits);
    return { latest, history: await this.#get(`${url}/history`) };
  }

  async #get(url, reviver) {
    const known = this.#known.get(url);
    const headers = { Authorization: `Bearer ${this.#token}`, ...(known?.tag && { "If-None-Match": known.tag }) };
    const answer = await fetch(url, { headers, cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.status === 304) return known.body;
    if (answer.status === 401) throw new Locked();
    if (answer.status === 404 && answer.headers.get("Content-Type")?.includes("json")) return null;
    if (!answer.ok) throw new Error(`HTTP ${answer.status}`);
    const body = JSON.parse(await answer.text(), reviver);
    this.#known.set(url, { tag: answer.headers.get("ETag"), body });
    return body;
  }
}
