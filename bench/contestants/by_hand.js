// A worker that asks its parent over a MessageChannel, with no library.
import { once } from "node:events";
import { isMainThread, MessageChannel, parentPort, Worker, workerData } from "node:worker_threads";
import { askInTurn } from "../jobs.js";

function create() {
  const { port1: port, port2 } = new MessageChannel();
  const worker = new Worker(new URL(import.meta.url), { workerData: port2, transferList: [port2] });
  return { worker, port };
}

async function ask({ worker, port }, count, fn) {
  const answer = ({ id, value }) => port.postMessage({ id, value: fn(value) });
  port.on("message", answer);
  worker.postMessage(count);
  const [sum] = await once(worker, "message");
  port.off("message", answer);
  return sum;
}

export const variants = { plain: { create, ask } };

if (!isMainThread) {
  const waiting = new Map();
  let lastId = 0;
  workerData.on("message", ({ id, value }) => {
    waiting.get(id)(value);
    waiting.delete(id);
  });
  const fn = (value) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      workerData.postMessage({ id: lastId, value });
    });
  parentPort.on("message", async (count) => parentPort.postMessage(await askInTurn(count, fn)));
}
