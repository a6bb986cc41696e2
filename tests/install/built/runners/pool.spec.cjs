const { pathToFileURL } = require("node:url");
const { callable, Executors, taskModule, TimeoutError } = require("@threadpool/executor");

const jobs = taskModule(require.resolve("./jobs.cjs"));
const pool = Executors.newFixedThreadPool(1, { name: "app" });
afterAll(() => pool.close());

test("a task runs on a thread", async () => {
  expect(await pool.submit(jobs.threadName())).toBe("app-thread-1");
  expect(await pool.submit(callable((a, b) => a * b, 6, 7))).toBe(42);
  const byUrl = taskModule(pathToFileURL(require.resolve("./jobs.cjs")));
  expect(await pool.submit(byUrl.echo(1))).toBe(1);
});

test("values arrive as the test's own", async () => {
  const value = {
    text: "größe".repeat(100),
    list: [new Date(0), /a/g, new Map([[1, new Set([2])]])],
    bytes: new Uint8Array([1, 2]),
  };
  expect(await pool.submit(jobs.echo(value))).toStrictEqual(value);
});

test("a buffer is transferred, large or small", async () => {
  for (const length of [8, 1 << 20]) {
    const bytes = new Uint8Array(length).fill(7);
    const echoed = await pool.submit(jobs.echo(bytes), { transfer: [bytes.buffer] });
    expect([bytes.length, echoed.length, echoed.at(-1)]).toEqual([0, length, 7]);
  }
});

test("errors keep their classes", async () => {
  await expect(pool.submit(jobs.fail())).rejects.toBeInstanceOf(SyntaxError);
  const sleeper = pool.submit(function () {
    return this.sleep(60_000);
  }, { timeout: 1 });
  await expect(sleeper).rejects.toBeInstanceOf(TimeoutError);
});

test("the caller can run a task", async () => {
  expect(await Executors.newDirectExecutor().submit(jobs.echo(1))).toBe(1);
});
