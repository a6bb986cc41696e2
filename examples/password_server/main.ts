// An HTTP server that hashes passwords on a pool. It answers 503 when the queue is full, drops the
// task of a client that has gone, and finishes what it has accepted before it exits.
//
//   deno run --allow-read --allow-net --allow-env examples/password_server/main.ts --port 8000
//   curl --data secret http://127.0.0.1:8000/hash

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import process from "node:process";
import { parseArgs } from "node:util";
import { ThreadPoolExecutor, TimeUnit } from "@threadpool/executor";
import { createPasswordServer } from "./server.ts";

const DRAIN_TIME = 30 * TimeUnit.SECONDS;

const { values } = parseArgs({
  options: {
    port: { type: "string", default: "0" },
    cost: { type: "string", default: String(2 ** 17) },
  },
});

const pool = new ThreadPoolExecutor({
  name: "passwords",
  queueCapacity: 32,
  // scrypt cannot be interrupted, and it ends by itself, so its thread is not worth replacing.
  interruptGrace: Infinity,
});
await pool.ready();

const server = createPasswordServer(pool, Number(values.cost));
await once(server.listen(Number(values.port), "127.0.0.1"), "listening");

process.once("SIGTERM", drain);
process.once("SIGINT", drain);
console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);

async function drain(): Promise<void> {
  if (!server.listening) return;
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_TIME);
  // The server goes first: a request that is still arriving has yet to submit its task.
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(deadline);
  await pool.close({ timeout: DRAIN_TIME });
  console.log(`Drained: ${JSON.stringify(pool.stats())}`);
}
