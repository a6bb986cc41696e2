import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { Executors, taskModule } from "@threadpool/executor";

test("a task module in TypeScript runs on a thread", async () => {
  const jobs = taskModule<typeof import("./typed_jobs")>(join(__dirname, "typed_jobs.ts"));
  const pool = Executors.newFixedThreadPool(1);
  const doubled: number = await pool.submit(jobs.double(21));
  expect(doubled).toBe(42);
  await pool.close();
});
