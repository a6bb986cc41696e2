import assert from "node:assert/strict";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { runtime, test } from "../support/test.js";
import { RUN, run } from "../support/process.js";
import { fixture, start } from "./fixtures/start.js";

const ROOT = new URL("../../", import.meta.url);
const HELLO = "tests/thread/fixtures/hello.js";
const only = (name) => ({ skip: runtime !== name && `${runtime} has no such mode` });

test("in a user's own worker the library starts nothing, takes no message and holds nothing", async () => {
  const worker = new Worker(fixture("own_worker.js"), { workerData: { own: true } });
  const exited = once(worker, "exit");
  worker.postMessage("mine");
  assert.deepEqual(await once(worker, "message"), [{ message: "mine", entered: false }]);
  assert.deepEqual(await exited, [0]);
});

test("a second copy of the library leaves the thread to the first", async () => {
  const { ended, left } = start("secondCopy");
  await ended();
  assert.deepEqual(left, [{ entered: false }]);
});

test("a thread can start threads of its own", async () => {
  const { ended, left } = start("nested");
  await ended();
  assert.equal(left[0].value, "inner");
});

test("threads start from a folder with spaces, # and other letters in its name", async () => {
  const folder = await mkdtemp(join(tmpdir(), "a b#ü日%20-"));
  try {
    for (const part of ["src", "tests/support", "tests/thread/fixtures"]) {
      await cp(fileURLToPath(new URL(part, ROOT)), join(folder, part), { recursive: true });
    }
    await writeFile(join(folder, "package.json"), '{ "type": "module" }');
    assert.equal((await run([...RUN, HELLO], { cwd: folder })).stdout, "hello\n");
  } finally {
    await rm(folder, { recursive: true });
  }
});

test("threads start under flags that a Worker refuses or inherits", async () => {
  const source = `await import(${JSON.stringify(fixture("hello.js").href)})`;
  const { stdout } = await run(["--max-old-space-size=256", "--input-type=module", "-e", source]);
  assert.equal(stdout, "hello\n");
}, only("node"));

test("a missing permission is named", async () => {
  const { stdout } = await run(["run", "--no-prompt", fileURLToPath(fixture("hello.js"))]);
  assert.match(stdout, /--allow-read/);
}, only("deno"));

test("threads start from a library that is served over HTTP", async () => {
  const server = createServer(async ({ url }, response) => {
    response.setHeader("content-type", url.endsWith(".ts") ? "text/typescript" : "text/javascript");
    response.end(await readFile(new URL(`.${url}`, ROOT)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    const host = `127.0.0.1:${server.address().port}`;
    const flags = ["--no-config", `--allow-import=${host}`, `--reload=http://${host}`];
    assert.equal((await run([...RUN, ...flags, `http://${host}/${HELLO}`])).stdout, "hello\n");
  } finally {
    server.close();
  }
}, only("deno"));
