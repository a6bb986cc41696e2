import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { RUN } from "../support/process.js";
import { test } from "../support/test.js";

async function readSlowly(name) {
  const path = fileURLToPath(new URL(`./fixtures/${name}`, import.meta.url));
  const child = spawn(process.execPath, [...RUN, path], { stdio: ["ignore", "pipe", "inherit"] });
  const chunks = [];
  for await (const chunk of child.stdout) {
    chunks.push(chunk);
    await sleep(15);
  }
  return Buffer.concat(chunks).toString();
}

test("long lines from several threads come whole and in order through a slow pipe", async () => {
  const lines = (await readSlowly("chorus.js")).split("\n");
  assert.deepEqual(lines.splice(-2), ["end", ""]);
  const counts = { ø: 0, é: 0, ü: 0 };
  for (const line of lines) {
    const letter = line.at(-1);
    const n = counts[letter]++;
    const isWhole = line === `${n} ${letter?.repeat(100 + n * 997 % 4000)}`;
    assert.ok(isWhole, `Line ${n} of ${letter} is torn or missing: ${line.slice(0, 20)}`);
  }
  assert.deepEqual(counts, { ø: 200, é: 200, ü: 200 });
});
