// Runs one script, and reports how it ended.

import * as clock from "./clock.js";
import { hear, readEvent, send, tell } from "./service.js";
import * as turns from "./turns.js";

const { exit, inspect } = Deno;
const PLACE = /data:text\/(?:java|type)script;\S*?:(\d+):\d+/;
const CHECKED = "checked";

function tool(name) {
  return (...positional) => {
    // Both now: the arguments may change before the call's turn comes, and by then the script's line is off the stack.
    const request = JSON.stringify({ call: name, positional, keywords: {} });
    const { stack } = new Error();
    return turns.inTurn(() => {
      send(request);
      const reply = hear();
      if ("mistake" in reply) throw Object.assign(new TypeError(reply.mistake), { stack });
      clock.moveTo(reply.now * 1000);
      return reply.value;
    });
  };
}

function fail(error) {
  const isError = error instanceof Error;
  const text = isError ? String(error.message) : typeof error === "string" ? error : inspect(error);
  const line = isError ? Number(PLACE.exec(`${error.stack} ${text}`)?.[1]) || null : null;
  tell({ raised: isError ? String(error.name) : "", text: text.slice(0, 2000), line, memory: false });
  exit(1);
}

function load(language, source) {
  return import(`data:text/${language};base64,${new TextEncoder().encode(source).toBase64()}`);
}

const job = hear();
tell({ started: true });
try {
  if (job.only_check) {
    // The whole module is parsed before any import is evaluated, and this one comes first.
    await load(job.language, `import "data:text/javascript,throw '${CHECKED}'";${job.source}`);
  }
  globalThis.event = readEvent(job.event_bytes);
  if (job.tools) globalThis.bot = Object.fromEntries(job.tools.map((name) => [name, tool(name)]));
  clock.start(job.now * 1000);
  turns.install();
  await load(job.language, job.source);
} catch (error) {
  if (!(job.only_check && error === CHECKED)) fail(error);
}
