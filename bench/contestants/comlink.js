// Comlink's proxies need a port on each side, which its adapter makes of Node's.
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { expose, proxy, wrap } from "comlink/dist/esm/comlink.mjs";
import endpointOf from "comlink/dist/esm/node-adapter.mjs";
import { askInTurn } from "../jobs.js";

export const variants = {
  plain: {
    create: () => ({ remote: wrap(endpointOf(new Worker(new URL(import.meta.url)))) }),
    ask: ({ remote }, count, fn) => remote(count, proxy(fn)),
  },
};

if (!isMainThread) expose(askInTurn, endpointOf(parentPort));
