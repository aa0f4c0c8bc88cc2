// Runs one script.

import * as clock from "./clock.js";
import { fail } from "./errors.js";
import { hear, readEvent, send, tell } from "./service.js";
import * as turns from "./turns.js";

const CHECKED = "checked";

function tool(name) {
  return (...positional) => {
    // Both now: the arguments may change before the call's turn comes, and by then the script's line is off the stack.
    const request = JSON.stringify({ call: name, positional, keywords: {} }, (_, value) =>
      value instanceof Error ? value.message : value,
    );
    const mistake = new TypeError();
    return turns.inTurn(() => {
      send(request);
      const reply = hear();
      if ("mistake" in reply) throw Object.assign(mistake, { message: reply.mistake });
      clock.moveTo(reply.now * 1000);
      return reply.value;
    });
  };
}

function load(language, source) {
  return import(`data:text/${language};base64,${new TextEncoder().encode(source).toBase64()}`);
}

// The whole module is parsed before any import is evaluated, and the one that throws comes first.
function check({ language, source }) {
  return load(language, `import "data:text/javascript,throw '${CHECKED}'";${source}`).catch((error) => {
    // Whether a file may be read is no matter of syntax, so its run is what fails.
    if (error !== CHECKED && !/^Requires read access/.test(error?.message)) throw error;
  });
}

async function run(job) {
  globalThis.event = readEvent(job.event_bytes);
  if (job.tools) globalThis.bot = Object.fromEntries(job.tools.map((name) => [name, tool(name)]));
  clock.start(job.now * 1000);
  turns.install(job.source);
  delete globalThis.Worker; // it would have a clock of its own
  console.error = console.warn = () => {};
  addEventListener("error", ({ error }) => fail(error));
  addEventListener("unhandledrejection", ({ reason }) => fail(reason));
  await load(job.language, job.source);
}

const job = hear();
tell({ started: true });
(job.only_check ? check(job) : run(job)).catch(fail);
