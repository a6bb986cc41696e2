import assert from "node:assert/strict";
import { Executors, taskModule } from "@threadpool/executor";
import { embedTask } from "../../src/plugin/bundle_tasks.ts";
import { poolTest } from "../support/pools.js";

/** A task module, as the plugin would embed it if a bundler had made `body` of it. */
async function embedded(body) {
  const code = `export default { "jobs.ts": async () => { ${body} } };`;
  const link = () => Promise.resolve({ code, assets: [] });
  return taskModule(JSON.parse(await embedTask(link, "jobs.ts", {})));
}

poolTest("an embedded module reaches the threads that start before it and after", async (own) => {
  const early = own(Executors.newSingleThreadExecutor());
  await early.ready();
  const jobs = await embedded("let count = 0; return { next: () => `größe ${++count}` };");
  for (const pool of [early, own(Executors.newSingleThreadExecutor())]) {
    assert.equal(await pool.submit(jobs.next()), "größe 1");
    assert.equal(await pool.submit(jobs.next()), "größe 2");
  }
});

poolTest("the errors of a large embedded module are short", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const jobs = await embedded(
    `return { fail() { throw new Error("${" ".repeat(50_000)}".trim()); } };`,
  );
  const { stack } = await pool.submit(jobs.fail()).catch((error) => error);
  assert.ok(stack.length < 3000, stack.slice(0, 3000));
  await assert.rejects(pool.submit(jobs.absent()), { message: /^.{1,200}jobs\.ts exports no/ });
});
