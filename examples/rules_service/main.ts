// An HTTP service that limits each user's requests. Its rules are reloaded while it runs, each
// user's count lives on one thread, and threads look users up through a callback.
//
//   deno run --allow-read --allow-net examples/rules_service/main.ts --port 8000
//   curl http://127.0.0.1:8000/hit/ada
//   curl -X PUT --data '{ "limits": { "free": 5, "paid": 50 } }' http://127.0.0.1:8000/rules

import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { callback, Executors, taskModule } from "@threadpool/executor";

const { values } = parseArgs({ options: { port: { type: "string", default: "0" } } });
const rules = taskModule<typeof import("./rules.ts")>(import.meta.resolve("./rules.ts"));
const pool = Executors.newKeyedThreadPool(2, { name: "rules" });

/** Stands for a database, to which only this thread has a connection. */
const plans = new Map([["ada", "paid"], ["bob", "free"]]);
const planOf = callback((user: string) => {
  if (!plans.has(user)) throw new RangeError(`There is no user "${user}"`);
  return plans.get(user)!;
});

// Rules that fail to load are not kept, so a thread that starts later gets the last good ones.
const reload = (json: string) => pool.broadcast(rules.load(json), { keep: "rules" });
await reload('{ "limits": { "free": 1, "paid": 3 } }');

async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
  const [, route, user] = request.url!.split("/").map(decodeURIComponent);
  if (route === "rules" && request.method === "PUT") {
    return [200, { threads: (await reload(await text(request))).length }];
  }
  if (route !== "hit" || !user) return [404, { error: "Use GET /hit/USER or PUT /rules" }];
  const verdict = await pool.submit(rules.hit(user, planOf), { key: user });
  return [verdict.allowed ? 200 : 429, verdict];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [400, { error: error.message }]);
  response.writeHead(status as number).end(`${JSON.stringify(body)}\n`);
});
await once(server.listen(Number(values.port), "127.0.0.1"), "listening");
console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
