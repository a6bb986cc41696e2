import assert from "node:assert/strict";
import { callable, Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));

test("a value that the runtime posts but cannot read fails only its own task", async () => {
  const { code, stdout, stderr } = await runScript(
    new URL("./fixtures/unreadable.js", import.meta.url),
  );
  assert.deepEqual([code, stderr], [0, ""]);
  const lines = stdout.trim().split("\n");
  assert.equal(lines.pop(), "argument that is never read: arrived, next");
  assert.equal(lines.length, 8);
  for (const line of lines) assert.match(line, /: Cannot receive a value, next$/);
}, { skip: runtime !== "deno" && `No value is known that ${runtime} posts and cannot read` });

const cause = new Error("Unreadable");
const threadFactory = {
  newThread(request) {
    const thread = Executors.defaultThreadFactory().newThread(request);
    function receive() {
      const message = thread.receive();
      if (JSON.stringify(message, (_, part) => part?.type ?? part).includes("x/bad")) throw cause;
      return message;
    }
    return { ...thread, receive };
  },
};

poolTest("a channel that throws for one result still delivers the others", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ threadFactory }));
  for (const pieces of [0, 30]) {
    const padding = Array.from({ length: pieces }, () => "x".repeat(60_000) + "é");
    const [bad, good] = ["x/bad", "x/good"].map((type) =>
      pool.submit(jobs.echo([new Blob([], { type }), padding]))
    );
    await assert.rejects(bad, { name: "TypeError", cause });
    assert.equal((await good)[0].type, "x/good");
  }
});

poolTest("a stream ends at a value that cannot be read, and gives none after it", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ threadFactory }));
  await pool.ready();
  const sent = new Int32Array(new SharedArrayBuffer(4));
  const stream = pool.stream(callable(function* (sent) {
    yield* [1, new Blob([], { type: "x/bad" }), 3, 4];
    Atomics.store(sent, 0, 1);
    Atomics.notify(sent, 0);
  }, sent));
  const first = stream.next();
  // So that the pool finds all the values at once.
  Atomics.wait(sent, 0, 0);
  assert.equal((await first).value, 1);
  await assert.rejects(stream.next(), { name: "TypeError", cause });
});
