// What the children of process_chaos.js run. Each notes its start in a file, which outlasts a SIGKILL.
import { appendFileSync } from "node:fs";
import process from "node:process";
import { isPayload, makePayload } from "./payloads.js";

export const STREAMED = 40;

let ledger;

export const useLedger = (path) => ledger = path;

export function openLedger(path) {
  useLedger(path);
  appendFileSync(ledger, `child ${process.pid}\n`);
}

export function note(id) {
  appendFileSync(ledger, `task ${id}\n`);
  return id;
}

function check(value, id, form, size) {
  if (!isPayload(value, id, form, size)) throw new Error(`Task ${id} was sent a wrong value`);
}

const ACTS = {
  return() {},
  throw(id) {
    throw Object.assign(new RangeError("As planned"), { id });
  },
  sleep: (_id, task) => task.sleep(2),
  async ask(id, _task, echo, form, size) {
    check(await echo(makePayload(id, form, size)), id, form, size);
  },
  obey: (_id, task) => task.sleep(3_600_000),
  spin() {
    for (;;);
  },
  kill: () => process.kill(process.pid, "SIGKILL"),
};

export async function work(id, act, form, size, payload, echo) {
  note(id);
  check(payload, id, form, size);
  await ACTS[act](id, this, echo, form, size);
  return makePayload(~id, form, size);
}

export function* series(id, form, size) {
  note(id);
  for (let index = 0; index < STREAMED; index++) yield makePayload(id + index, form, size);
}
