import assert from "node:assert/strict";
import {
  ExecutorCompletionService,
  Executors,
  ThreadPoolExecutor,
  TimeUnit,
} from "@threadpool/executor";
import { test } from "../support/test.js";
import { sharedPool } from "./support.js";

const task = () => 1;
const newPool = (options) => new ThreadPoolExecutor(options);
const submit = (options) => sharedPool.submit(task, options);

/** Gives what the error for an option says before it lists those that are allowed. */
function adviceOn(key, use) {
  try {
    use({ [key]: 1 });
  } catch (error) {
    assert.ok(error instanceof TypeError);
    return error.message.slice(0, error.message.lastIndexOf("the options of"));
  }
  assert.fail(`${key} was accepted`);
}

test("an option in the wrong place is told where it goes", () => {
  assert.match(adviceOn("corePoolSize", submit), /new ThreadPoolExecutor\({ corePoolSize }\)/);
  assert.match(adviceOn("threadSetup", Executors.defaultThreadFactory), /new ThreadPoolExecutor/);
  assert.match(adviceOn("timing", (options) => sharedPool.reconfigure(options)), /a new Thread/);
  assert.match(adviceOn("timeout", newPool), /submit\(task, { timeout }\)/);
  assert.match(adviceOn("ordered", submit), /belongs to map/);
  assert.match(adviceOn("executeExistingDelayedTasksAfterShutdown", newPool), /scheduled pool/);
  assert.equal(adviceOn("toString", newPool), 'Cannot use option "toString": ');
});

test("every option of a thread factory is sent there from a pool and from a task", () => {
  const listsThem = (error) => {
    const names = error.message.split(" are ").at(-1).split(", ").filter((key) => key !== "name");
    assert.ok(names.includes("resourceLimits"));
    for (const key of names) {
      for (const use of [newPool, submit]) {
        assert.ok(adviceOn(key, use).includes(`defaultThreadFactory({ ${key} })`), key);
      }
    }
    return true;
  };
  assert.throws(() => Executors.defaultThreadFactory({ unheardOf: 1 }), listsThem);
});

test("another pool's option is told its name here", () => {
  assert.match(adviceOn("maxThreads", newPool), /here it is called maximumPoolSize; $/);
  assert.match(adviceOn("transferList", submit), /here it is called transfer; $/);
  assert.match(adviceOn("idleTimeout", submit), /called keepAliveTime, and it belongs to a new/);
  assert.match(adviceOn("filename", newPool), /taskModule/);
  assert.match(adviceOn("name", submit), /taskModule/);
});

test("an argument that would be ignored is refused", () => {
  const pool = Executors.newScheduledThreadPool(1);
  const extra = [TimeUnit.SECONDS, { timeout: 1 }];
  assert.throws(() => pool.schedule(task, 1, ...extra), /a unit or options/);
  assert.throws(() => pool.scheduleAtFixedRate(task, 1, 1, ...extra), /a unit or options/);
  assert.throws(() => pool.scheduleWithFixedDelay(task, 1, 1, ...extra), /a unit or options/);
  assert.throws(() => new ExecutorCompletionService(pool, []), /a queue of its own/);
});
