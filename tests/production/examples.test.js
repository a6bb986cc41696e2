import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn as spawnChild } from "node:child_process";
import { createHash, scryptSync } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { crc32, inflateSync } from "node:zlib";
import { summarize } from "../../examples/compress_tree/jobs.ts";
import { createPasswordServer } from "../../examples/password_server/server.ts";
import { Executors } from "../../mod.ts";
import { arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { RUN, run, runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { jobs, range } from "./support.js";

const example = (name) => fileURLToPath(new URL(`../../examples/${name}/main.ts`, import.meta.url));
const allow = (...names) => runtime === "deno" ? names.map((name) => `--allow-${name}`) : [];
const onlyOn = (isHere, reason) => ({ skip: !isHere && `${runtime}: ${reason}` });
const compress = (...args) => runScript(example("compress_tree"), args);

function treeTest(name, body, options) {
  test(name, async () => {
    const tree = fs.mkdtempSync(join(tmpdir(), "tree-"));
    try {
      await body(tree);
    } finally {
      fs.rmSync(tree, { recursive: true });
    }
  }, options);
}

treeTest("compress_tree hashes a file of several blocks whole", (tree) => {
  const [path, data] = [join(tree, "large"), Buffer.alloc(2 ** 20 + 5, "abc")];
  fs.writeFileSync(path, data);
  const { bytes, compressedBytes, sha256 } = summarize(Buffer.from(path));
  assert.deepEqual([bytes, sha256], [data.length, createHash("sha256").update(data).digest("hex")]);
  assert.ok(compressedBytes > 0 && compressedBytes < 1000);
});

treeTest("compress_tree gets past links, FIFOs, odd names and an unreadable file", async (tree) => {
  const names = ["empty", "with space", "line\nbreak", "-dash", "100%s", "é日本"];
  for (const name of names) fs.writeFileSync(join(tree, name), name === "empty" ? "" : name);
  const notUtf8 = Buffer.concat([Buffer.from(join(tree, "x")), Buffer.of(0xff)]);
  if (runtime !== "deno") fs.writeFileSync(notUtf8, "bytes");
  fs.symlinkSync(tree, join(tree, "loop"));
  fs.symlinkSync("nowhere", join(tree, "dangling"));
  await run([join(tree, "fifo")], { command: "mkfifo" });
  // Even root cannot open a file whose path is longer than PATH_MAX.
  let deep = tree;
  while (deep.length < 3900) deep = join(deep, "d".repeat(100));
  fs.mkdirSync(deep, { recursive: true });
  fs.mkdirSync(join(tree, "box"));
  fs.writeFileSync(join(tree, "box", "f".repeat(250)), "out of reach");
  fs.renameSync(join(tree, "box"), join(deep, "box"));

  const { code, stdout, stderr } = await compress(tree);
  fs.renameSync(join(deep, "box"), join(tree, "box"));
  if (runtime !== "deno") fs.unlinkSync(notUtf8);
  assert.equal(code, 0, stderr);
  const readable = names.length + (runtime === "deno" ? 0 : 1);
  assert.match(stdout, new RegExp(`Same answers: ${readable} read, 1 unreadable`));
  assert.match(stdout, /Speed-up: \d+\.\d+x/);
  assert.match(stderr, /^Cannot read ".*fff": [^\n]*too long[^\n]*\n$/);
}, onlyOn(process.platform === "linux", "these names and limits are Linux's"));

treeTest("compress_tree says when a directory is empty or missing", async (tree) => {
  const [empty, missing] = await Promise.all([compress(tree), compress(join(tree, "missing"))]);
  assert.deepEqual([empty.code, missing.code], [0, 1]);
  assert.match(empty.stdout, /^There are no files under/);
  assert.match(missing.stderr, /^Cannot read ".*missing": .*no such file.*\nName a directory/i);
});

test("sqlite opens and closes a connection in each thread", async () => {
  const flags = allow("write", "env");
  const { code, stdout, stderr } = await runScript(example("sqlite"), [], { flags });
  assert.equal(code, 0, stderr);
  assert.deepEqual(stdout.trim().split("\n").sort(), [
    "The first large order is 998, of 998 cents",
    "east: 2495000 cents",
    "north: 2490000 cents",
    "south: 2500000 cents",
    "sqlite-thread-1 connected",
    "sqlite-thread-1 disconnected",
    "sqlite-thread-2 connected",
    "sqlite-thread-2 disconnected",
    "west: 2505000 cents",
  ]);
});

/** Sends a request on a connection of its own. The caller may hold back the end of the body. */
function post(port, body, length = body.length) {
  const socket = connect(port, "127.0.0.1");
  socket.write(
    `POST /hash HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nContent-Length: ${length}\r\n` +
      `${length > body.length ? "Expect: 100-continue\r\n" : ""}\r\n${body}`,
  );
  const request = { socket, received: "" };
  socket.on("data", (chunk) => request.received += chunk);
  request.response = once(socket, "close").then(() => request.received);
  return request;
}

function assertHashOf(password, response) {
  assert.match(response, /HTTP\/1.1 200/);
  const [, cost, salt, key] = response.match(/scrypt:(\d+):(\w+):(\w+)/);
  const expected = scryptSync(password, Buffer.from(salt, "hex"), 32, { N: Number(cost) });
  assert.equal(key, expected.toString("hex"));
}

poolTest("password_server sheds load, stays responsive and forgets who left", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 2 }));
  const server = createPasswordServer(pool, 16);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const latch = newLatch();
  try {
    pool.execute(jobs.pass(latch));
    await arrived(latch);
    const [stays, leaves] = ["stays", "leaves"].map((password) => post(port, password));
    await until(() => pool.queue.size === 2);
    for (const { response } of range(10).map(() => post(port, "one too many"))) {
      assert.match(await response, /^HTTP\/1.1 503.*retry-after: 1/is);
    }
    const stats = await (await fetch(`http://127.0.0.1:${port}/stats`)).json();
    assert.deepEqual([stats.running, stats.queued, stats.rejected], [1, 2, 10]);

    leaves.socket.destroy();
    await until(() => pool.stats().cancelled === 1 && pool.queue.size === 1);
    open(latch);
    assertHashOf("stays", await stays.response);
    for (const body of ["", "x".repeat(1025)]) {
      assert.match(await post(port, body).response, /^HTTP\/1.1 400/);
    }
  } finally {
    open(latch);
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }
});

function isRefused(port) {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => (socket.destroy(), resolve(false)));
    socket.on("error", () => resolve(true));
  });
}

test("password_server answers a request that is under way at SIGTERM, then exits", async () => {
  const args = [...RUN, ...allow("net", "env"), example("password_server"), "--cost", "16"];
  const child = spawnChild(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  let output = "";
  child.stdout.on("data", (chunk) => output += chunk);
  try {
    await until(() => output.includes("\n"));
    const port = Number(output.match(/127\.0\.0\.1:(\d+)/)[1]);
    const request = post(port, "sec", 6);
    await until(() => request.received.includes("100 Continue"));
    // After child.kill(), Deno 2.9 reports the signal in place of the exit code.
    process.kill(child.pid, "SIGTERM");
    await until(() => isRefused(port));
    request.socket.write("ret");
    assertHashOf("secret", await request.response);
    assert.deepEqual(await closed, [0, null]);
    assert.match(output, /Drained: .*"submitted":1,.*"succeeded":1/);
  } finally {
    child.kill("SIGKILL");
    await closed;
  }
}, onlyOn(process.platform !== "win32", "Windows has no SIGTERM to catch"));

test("rules_service counts each user's requests, under rules that change as it runs", async () => {
  const args = [...RUN, ...allow("net"), example("rules_service")];
  const child = spawnChild(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  try {
    const [origin] = String(await once(child.stdout, "data")).match(/http:\S+/);
    const ask = async (path, body) => {
      const response = await fetch(origin + path, { method: body ? "PUT" : "GET", body });
      return { status: response.status, ...await response.json() };
    };
    const hits = await Promise.all(range(5).map(() => ask("/hit/ada")));
    assert.deepEqual(hits.map(({ count, status }) => [count, status]).sort(), [
      [1, 200],
      [2, 200],
      [3, 200],
      [4, 429],
      [5, 429],
    ]);
    assert.deepEqual(await ask("/rules", '{ "limits": { "paid": 9 } }'), {
      status: 200,
      threads: 2,
    });
    assert.deepEqual(await ask("/rules", "{}"), { status: 400, error: "The rules lack limits" });
    assert.deepEqual(await ask("/hit/ada"), { status: 200, user: "ada", count: 6, allowed: true });
    assert.equal((await ask("/hit/bob")).status, 429);
    assert.equal((await ask("/hit/%C3%A9ve")).error, 'There is no user "éve"');
  } finally {
    child.kill("SIGKILL");
    await closed;
  }
});

treeTest("mandelbrot writes a PNG file of the set, and prints the speed-up", async (folder) => {
  const [out, size] = [join(folder, "the set.png"), 120];
  const { stdout } = await run([
    ...RUN,
    ...allow("write"),
    example("mandelbrot"),
    "--size",
    `${size}`,
    "--out",
    out,
  ]);
  assert.match(stdout, /a speed-up of \d+\.\d\d$/m);
  const png = fs.readFileSync(out);
  assert.deepEqual([png.toString("latin1", 1, 4), png.readUInt32BE(16)], ["PNG", size]);
  const [start, end] = [png.indexOf("IDAT"), png.indexOf("IEND") - 8];
  assert.equal(png.readUInt32BE(end), crc32(png.subarray(start, end)));
  const rows = inflateSync(png.subarray(start + 4, end));
  const greyAt = (x, y) => rows[y * (size + 1) + 1 + x];
  // The origin is in the set, and the corner leaves it after one step.
  assert.deepEqual([rows.length, greyAt(84, 60), greyAt(0, 0)], [size * (size + 1), 0, 40]);
});
