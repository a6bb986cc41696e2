import { expect, test, vi } from "vitest";
import { Executors } from "@threadpool/executor";
import { work } from "./work.js";

vi.useFakeTimers();

test("a pool works while timers are faked", () => work(new URL("./jobs.js", import.meta.url)));

test("a delay passes in real time", async () => {
  const pool = Executors.newScheduledThreadPool(1);
  expect(await pool.schedule(() => 42, 5)).toBe(42);
  await pool.close();
});
