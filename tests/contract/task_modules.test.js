import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { fixture, jobs, sharedPool } from "./support.js";

poolTest("a module loads once in a thread, by URL, URL string or absolute path", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const url = fixture("jobs.js");
  const calls = [url, url.href, fileURLToPath(url)].map((at) => taskModule(at).countCalls());
  assert.deepEqual(await Promise.all(calls.map((call) => pool.submit(call))), [1, 2, 3]);
});

test("a relative location is refused with the way out", () => {
  for (const location of ["./jobs.js", "jobs.js", "", undefined, {}]) {
    assert.throws(() => taskModule(location), /TypeError.*import\.meta\.resolve/);
  }
});

test("a missing export fails its task and lists the functions, and the pool goes on", async () => {
  for (const name of ["sqaure", "notAFunction"]) {
    const message = new RegExp(`"${name}".*jobs\\.js.*export it.*square`);
    await assert.rejects(sharedPool.submit(jobs[name](2)), { name: "TypeError", message });
  }
  assert.equal(await sharedPool.submit(jobs.square(2)), 4);
});

test("a missing module fails its task with its path, and the pool goes on", async () => {
  await assert.rejects(sharedPool.submit(taskModule(fixture("absent.js")).run()), /absent\.js/);
  assert.equal(await sharedPool.submit(jobs.square(2)), 4);
});

/** Calls `use` with a function that gives the URL of a name in a new folder of these files. */
async function withFiles(files, use) {
  const folder = mkdtempSync(join(tmpdir(), "executor-path-"));
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    await use((name) => pathToFileURL(join(folder, name)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

test("a missing module's error has a code, and says what a build needs", async () => {
  await assert.rejects(sharedPool.submit(taskModule(fixture("absent.ts")).run()), {
    code: "ERR_MODULE_NOT_FOUND",
    message: /absent\.ts: there is no such file.*@threadpool\/executor\/plugin/,
  });
});

test("a TypeScript module is found as the JavaScript that it was compiled to, if it is gone", () => {
  const files = {
    "gone.mjs": "export const form = () => 'compiled';",
    "kept.mjs": "export const form = () => 'compiled';",
    "kept.mts": "export const form = (): string => 'source';",
  };
  return withFiles(files, async (urlOf) => {
    for (const executor of [sharedPool, Executors.newDirectExecutor()]) {
      assert.equal(await executor.submit(taskModule(urlOf("gone.mts")).form()), "compiled");
      assert.equal(await executor.submit(taskModule(urlOf("kept.mts")).form()), "source");
    }
  });
});

test("a TypeScript module that throws is not passed over for stale JavaScript", () => {
  const files = {
    "jobs.mts": "throw new Error('Broken');",
    "jobs.mjs": "export function run() {}",
  };
  return withFiles(
    files,
    (urlOf) => assert.rejects(sharedPool.submit(taskModule(urlOf("jobs.mts")).run()), /Broken/),
  );
});

test("a CommonJS module's functions are tasks, even those assigned at run time", async () => {
  const common = taskModule(fixture("common.cjs"));
  assert.equal(await sharedPool.submit(common.base("/a/b.txt")), "b.txt");
  assert.equal(await sharedPool.submit(common.double(4)), 8);
  await assert.rejects(sharedPool.submit(common.tripel(4)), /"tripel".*base, double/);
});

test("a built-in module's functions are tasks", async () => {
  assert.equal(await sharedPool.submit(taskModule("node:path/posix").join("a", "b")), "a/b");
});

test("a task module can be returned from an async function", async () => {
  assert.equal(await Promise.resolve(jobs), jobs);
});

for (const name of ["with space", "c#", "größe 日本語", "100%", "a%20b"]) {
  test(`a module loads from a folder named "${name}"`, async () => {
    const scratch = mkdtempSync(join(tmpdir(), "executor-path-"));
    try {
      mkdirSync(join(scratch, name));
      const path = join(scratch, name, `${name}.mts`);
      writeFileSync(path, "export default (n: number) => n + 1; export const größe = () => 2;");
      assert.equal(await sharedPool.submit(taskModule(path).default(1)), 2);
      assert.equal(await sharedPool.submit(taskModule(pathToFileURL(path)).größe()), 2);
    } finally {
      rmSync(scratch, { recursive: true });
    }
  });
}
