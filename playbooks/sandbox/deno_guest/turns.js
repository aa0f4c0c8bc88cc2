// Tool calls and timers take turns, in an order that depends on the script and its clock but never on real time.

import * as clock from "./clock.js";
import { hear, tell } from "./service.js";

const jobs = [];
const timers = new Map();
let lastTimer = 0;
let busy = false;

class Timeout {
  id = ++lastTimer;
  waitedFor = true;

  constructor(repeats, delay, fire) {
    Object.assign(this, { repeats, delay, fire });
  }

  refresh() {
    this.due = clock.now() + this.delay;
    timers.set(this.id, this);
    wake();
    return this;
  }

  ref() {
    this.waitedFor = true;
    wake();
    return this;
  }

  unref() {
    this.waitedFor = false;
    return this;
  }

  [Symbol.toPrimitive]() {
    return this.id;
  }
}

/** Runs `job` after those already waiting, and nothing else of ours until it has settled. */
export function inTurn(job) {
  return new Promise((resolve, reject) => {
    jobs.push(() => Promise.try(job).then(resolve, reject));
    wake();
  });
}

function isIdle() {
  return !jobs.length && !timers.values().some((timer) => timer.waitedFor);
}

function wake() {
  if (busy || isIdle()) return;
  busy = true;
  // An import settles only after the microtasks have run. So does `setImmediate`, but loading that takes 10 ms.
  import("data:text/javascript,").then(async () => {
    await takeTurn();
    busy = false;
    wake();
  });
}

function takeTurn() {
  if (isIdle()) return;
  let next;
  for (const timer of timers.values()) if (!next || timer.due < next.due) next = timer;
  if (jobs.length && !(next?.due <= clock.now())) return jobs.shift()();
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
  return new Timeout(repeats, delay, () => callback(...given)).refresh();
}

function clearTimer(timer) {
  timers.delete(Number(timer));
}

export function install(source) {
  Object.assign(globalThis, {
    setTimeout: (...given) => addTimer(false, ...given),
    setInterval: (...given) => addTimer(true, ...given),
    setImmediate: (callback, ...given) => addTimer(false, callback, 0, ...given),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
  });
  // The other usual way to sleep. It is slow to load, so only for a script that names it.
  if (source.includes("timers/promises")) {
    process.getBuiltinModule("node:timers/promises").setTimeout = (delay, value) =>
      new Promise((resolve) => addTimer(false, resolve, delay, value));
  }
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
