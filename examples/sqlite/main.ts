// Queries SQLite on a pool. Each thread opens its own connection before its first task, and closes
// it after its last.
//
//   deno run --allow-read --allow-write --allow-env examples/sqlite/main.ts

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Executors, taskModule } from "@threadpool/executor";

const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
const REGIONS = ["north", "east", "south", "west"];

function createOrders(path: string): void {
  const database = new DatabaseSync(path);
  database.exec("CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, cents INTEGER); BEGIN");
  const insert = database.prepare("INSERT INTO orders VALUES (?, ?, ?)");
  for (let id = 0; id < 20_000; id++) insert.run(id, REGIONS[id % REGIONS.length], id % 1000);
  database.exec("COMMIT");
  database.close();
}

async function report(path: string): Promise<void> {
  await using pool = Executors.newFixedThreadPool(2, {
    name: "sqlite",
    threadSetup: jobs.connect(path),
    threadTeardown: jobs.disconnect(),
  });
  // A database that cannot be opened fails here, and not at the first query.
  await pool.ready();

  for await (const { region, cents } of pool.map(REGIONS, (region) => jobs.revenue(region))) {
    console.log(`${region}: ${cents} cents`);
  }
  for await (const order of pool.stream(jobs.ordersAbove(997))) {
    console.log(`The first large order is ${order.id}, of ${order.cents} cents`);
    break;
  }
}

const folder = mkdtempSync(join(tmpdir(), "orders-"));
try {
  const path = join(folder, "orders.db");
  createOrders(path);
  await report(path);
} finally {
  rmSync(folder, { recursive: true });
}
