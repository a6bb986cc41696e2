// What the threads run. A task is sent the payload of its id, and answers with that of `~id`.
import process from "node:process";
import { currentTask, fork } from "@threadpool/executor";
import * as marks from "./ledger.js";
import { isPayload, makePayload } from "./payloads.js";

export const EXIT_CODE = 7;
export const REPORTS = 5;

let ledger;
let limits;
let begun = 0;
let active = 0;
let version = 0;

/** The `threadSetup`. As an argument of each task, shared memory would keep them all off the ring. */
export function openLedger(memory, threadLimits) {
  ledger = new marks.Ledger(memory);
  limits = threadLimits;
}

/** The broadcast. */
export function setVersion(latest) {
  version = latest;
  return latest;
}

function begin(id, task) {
  if (ledger.mark(id, marks.STARTED)) ledger.mark(id, marks.STARTED_AGAIN);
  if (task.threadName === "main") ledger.mark(id, marks.ON_CALLER);
  else if (++begun > limits.quota || ++active > limits.concurrency) {
    ledger.mark(id, marks.THREAD_OVERWORKED);
  }
}

function end(id, task) {
  if (task.threadName !== "main") active--;
  if (task.interrupted) ledger.mark(id, marks.SAW_INTERRUPT);
  if (task.context !== undefined && task.context !== id) ledger.mark(id, marks.WRONG_CONTEXT);
}

/** Counts the leaves of a tree of forks, each of which takes a moment and checks what it is given. */
export function countLeaves(id, depth, payload) {
  if (!isPayload(payload, id, "object", 1)) ledger.mark(id, marks.WRONG_ARGUMENT);
  if ((this.context ?? id) !== id) ledger.mark(id, marks.WRONG_CONTEXT);
  if (depth === 0) return spin(0.05) ?? 1;
  const halves = [0, 1].map(() => fork(countLeaves, id, depth - 1, payload));
  return halves[id % 2].join() + halves[1 - id % 2].join();
}

const forkTree = (id) => fork(countLeaves, id, 4, makePayload(id, "object", 1));

function errorOf(id) {
  return Object.assign(new RangeError("As planned"), { id });
}

function spin(ms) {
  for (const until = performance.now() + ms; performance.now() < until;);
}

const never = () => new Promise(() => {});

/** Each gives `undefined` or a promise. */
const ACTS = {
  return() {},
  throw(id) {
    throw errorOf(id);
  },
  spin: () => spin(0.3),
  await: () => Promise.resolve(),
  sleep: (_, task) => task.sleep(1),
  reject: (id) => Promise.reject(errorOf(id)),
  report(id, task) {
    for (let step = 0; step < REPORTS; step++) task.progress([id, step]);
  },
  async ask(id, _, { echo, form, size }) {
    const replies = await Promise.all([id, ~id].map((n) => echo(makePayload(n, form, size))));
    if (!isPayload(replies[0], id, form, size) || !isPayload(replies[1], ~id, form, size)) {
      ledger.mark(id, marks.WRONG_ARGUMENT);
    }
  },
  fork(id) {
    const check = (leaves) => void (leaves === 16 || ledger.mark(id, marks.WRONG_ARGUMENT));
    return id % 3 === 0 ? forkTree(id).then(check) : check(forkTree(id).join());
  },
  desert(id) {
    forkTree(id);
    spin(0.3);
    throw errorOf(id);
  },
  // These end only by an interrupt.
  obey: (_, task) => task.sleep(3_600_000),
  poll(_, task) {
    for (;;) task.throwIfInterrupted();
  },
  // These outlast one. The loop does end, because Deno cannot stop it.
  hang: never,
  block(_, task) {
    while (!task.interrupted);
    spin(limits.grace * 2);
    return never();
  },
  // These end their thread.
  exit() {
    process.exit(EXIT_CODE);
  },
  crash(id) {
    setTimeout(() => ACTS.throw(id));
    return never();
  },
  neglect(id) {
    Promise.reject(errorOf(id));
    return never();
  },
};

export function plain(id) {
  begin(id, this);
  end(id, this);
  return makePayload(~id, "number");
}

export function work(id, act, form, size, payload, leastVersion = 0, echo = undefined) {
  begin(id, this);
  if (version < leastVersion) ledger.mark(id, marks.STALE_STATE);
  if (!isPayload(payload, id, form, size)) ledger.mark(id, marks.WRONG_ARGUMENT);
  const answer = () => {
    const result = makePayload(~id, form, size);
    if (form === "moved") currentTask().transfer(result.buffer);
    return result;
  };
  let pending;
  try {
    // On the caller's thread, most acts would take the test down with them.
    pending = ACTS[this.threadName === "main" ? "return" : act](id, this, { echo, form, size });
    return pending?.then(answer).finally(() => end(id, currentTask())) ?? answer();
  } finally {
    if (pending === undefined) end(id, this);
  }
}

export function* series(id, count, form, size) {
  begin(id, this);
  try {
    for (let index = 0; index < count; index++) {
      const value = makePayload(id + index, form, size);
      if (form === "moved") this.transfer(value.buffer);
      yield value;
    }
  } finally {
    end(id, this);
  }
}
