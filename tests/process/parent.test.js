import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { arrived, open, until } from "../support/latch.js";
import { RUN, runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { fixture, flags, hasEnded, onlyLinux, processTest } from "./support.js";

/** Starts the parent as a shell would, in a process group of its own. */
function startParent(...args) {
  const command = [
    ...RUN,
    ...flags,
    fileURLToPath(fixture("parent.js")),
  ];
  const options = { detached: true, stdio: ["ignore", "pipe", "inherit"] };
  const parent = spawn(process.execPath, [...command, ...args], options);
  const lines = createInterface({ input: parent.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  return { pid: parent.pid, next, exited: once(parent, "exit") };
}

test("a child in a busy loop ends with a parent that is killed, and so does its own", async () => {
  const parent = startParent("busy");
  const pids = await parent.next();
  process.kill(parent.pid, "SIGKILL");
  await parent.exited;
  await until(() => pids.every(hasEnded));
}, onlyLinux);

test("an idle pool does not hold its process, and leaves nothing behind", async () => {
  const parent = startParent("idle");
  const pids = await parent.next();
  assert.deepEqual(await parent.exited, [0, null]);
  await until(() => pids.every(hasEnded));
}, onlyLinux);

processTest("Ctrl-C reaches only the parent, which can let its tasks finish", async (t) => {
  const latch = t.newLatch();
  const parent = startParent("graceful", latch);
  await arrived(latch);
  process.kill(-parent.pid, "SIGINT");
  assert.equal(await parent.next(), "interrupted");
  open(latch);
  assert.equal(await parent.next(), "finished");
  assert.deepEqual(await parent.exited, [0, null]);
}, onlyLinux);

test("a child's output goes to its parent's, whole, though the program then ends", async () => {
  const { code, stdout, stderr } = await runScript(fixture("parent.js"), ["print"], { flags });
  assert.deepEqual([code, stdout.length, stderr], [0, 500_000, "to stderr\n"]);
});

const onlyDeno = { skip: runtime !== "deno" && "only Deno has these permissions" };

async function grantedWith(flags, execArgv = []) {
  const args = [
    "run",
    "--no-prompt",
    ...flags,
    fileURLToPath(fixture("permissions.js")),
    ...execArgv,
  ];
  const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  return new TextDecoder().decode(stdout.length > 0 ? stdout : stderr).trim();
}

const NEEDED = ["--allow-run", "--allow-env", "--allow-read=."];

test("on Deno, a child has no permission that its parent lacks", async () => {
  assert.equal(await grantedWith(NEEDED), "read here, import usual");
  assert.equal(await grantedWith([...NEEDED, "--allow-import=localhost:1"]), "read here");
  assert.equal(
    await grantedWith(["-A", "--deny-write=tests", "--deny-net=localhost:1"]),
    "read all, read here, import usual, ffi, sys",
  );
  const narrow = ["--allow-net=localhost:1", "--allow-write=tests"];
  assert.equal(
    await grantedWith([...NEEDED, ...narrow], narrow),
    "read here, write tests, net one, import usual",
  );
}, onlyDeno);

test("on Deno, a missing permission is named, and execArgv cannot add one", async () => {
  assert.match(await grantedWith(["--allow-read"]), /needs --allow-run and --allow-env/);
  for (const flag of ["--allow-net", "--allow-read=/", "--allow-all", "-A", "-qN", "-P"]) {
    assert.match(await grantedWith(NEEDED, [flag]), new RegExp(`Cannot use ${flag} in execArgv`));
  }
}, onlyDeno);

test("output is still read after onOutput has thrown", async () => {
  const { code, stdout } = await runScript(fixture("throwing_listener.js"), [], { flags });
  assert.deepEqual([code, stdout], [0, "Cannot listen\nprinted\n"]);
});
