import { DatabaseSync, type StatementSync } from "node:sqlite";
import { currentTask } from "@threadpool/executor";

// Each thread loads this module once, and so has its own connection.
let database: DatabaseSync;
let sumByRegion: StatementSync;

/** The pool's `threadSetup`. */
export function connect(path: string): void {
  database = new DatabaseSync(path, { readOnly: true });
  sumByRegion = database.prepare("SELECT total(cents) AS cents FROM orders WHERE region = ?");
  console.log(`${currentTask().threadName} connected`);
}

/** The pool's `threadTeardown`. */
export function disconnect(): void {
  database.close();
  console.log(`${currentTask().threadName} disconnected`);
}

export function revenue(region: string): { region: string; cents: number } {
  return { region, cents: sumByRegion.get(region)!.cents as number };
}

/** Yields a query's rows as they are read, however many there are. */
export function* ordersAbove(cents: number): Generator<{ id: number; cents: number }> {
  const query = database.prepare("SELECT id, cents FROM orders WHERE cents > ? ORDER BY id");
  yield* query.iterate(cents) as Iterable<{ id: number; cents: number }>;
}
