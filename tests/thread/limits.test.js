import assert from "node:assert/strict";
import { Executors } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const nodeOnly = { skip: runtime !== "node" && `${runtime} has no resourceLimits` };

test("with a limit on the old generation alone, hoarding ends only the thread", async () => {
  const { code, stdout } = await runScript(new URL("./fixtures/hoard.js", import.meta.url));
  assert.deepEqual({ code, stdout }, { code: 0, stdout: "ERR_WORKER_OUT_OF_MEMORY next\n" });
}, nodeOnly);

poolTest("that limit brings a small young generation, unless one is given", async (own) => {
  for (const [given, expected] of [[undefined, 24], [96, 96]]) {
    const resourceLimits = { maxOldGenerationSizeMb: 64, maxYoungGenerationSizeMb: given };
    const threadFactory = Executors.defaultThreadFactory({ resourceLimits });
    const seen = await own(Executors.newSingleThreadExecutor({ threadFactory }))
      .submit(async () => (await import("node:worker_threads")).resourceLimits);
    assert.equal(seen.maxYoungGenerationSizeMb, expected);
  }
}, nodeOnly);
