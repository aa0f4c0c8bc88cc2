// Tool calls and timers take turns, in an order that depends on the script and its clock but never on real time.

import * as clock from "./clock.js";
import { hear, tell } from "./service.js";

const afterMicrotasks = setImmediate;
const jobs = [];
const timers = new Map();
let lastTimer = 0;
let busy = false;

/** Runs `job` after those already waiting, and nothing else of ours until it has settled. */
export function inTurn(job) {
  return new Promise((resolve, reject) => {
    jobs.push(() => Promise.try(job).then(resolve, reject));
    wake();
  });
}

function wake() {
  if (busy || !(jobs.length || timers.size)) return;
  busy = true;
  afterMicrotasks(async () => {
    await takeTurn();
    busy = false;
    wake();
  });
}

function takeTurn() {
  let next;
  for (const timer of timers.values()) if (!next || timer.due < next.due) next = timer;
  if (jobs.length && !(next?.due <= clock.now())) return jobs.shift()();
  if (!next) return;
  if (next.due > clock.now()) {
    tell({ sleep: (next.due - clock.now()) / 1000, until: next.due / 1000 });
    hear();
    clock.moveTo(next.due);
  }
  if (next.repeats) next.due = clock.now() + next.delay;
  else timers.delete(next.id);
  next.fire();
}

function addTimer(repeats, callback, delay, ...given) {
  if (typeof callback !== "function") throw new TypeError("A timer needs a function to call.");
  delay = delay >= 1 && delay < 2 ** 31 ? Number(delay) : Number(repeats);
  const id = ++lastTimer;
  timers.set(id, { id, repeats, delay, due: clock.now() + delay, fire: () => callback(...given) });
  wake();
  return id;
}

export function install() {
  globalThis.setTimeout = (...given) => addTimer(false, ...given);
  globalThis.setInterval = (...given) => addTimer(true, ...given);
  globalThis.setImmediate = (callback, ...given) => addTimer(false, callback, 0, ...given);
  globalThis.clearTimeout = globalThis.clearInterval = globalThis.clearImmediate = (id) => void timers.delete(id);
  // These work on other threads, and would finish in any order.
  const { prototype } = SubtleCrypto;
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (name === "constructor" || typeof value !== "function") continue;
    prototype[name] = function (...given) {
      const working = value.apply(this, given);
      working.catch(() => {});
      return inTurn(() => working);
    };
  }
}
