import { ArrayQueue } from "./array_queue.js";

const filename = new URL("../jobs.js", import.meta.url).href;

/** The variants of piscina, and of tinypool, which has the same interface. */
export function variantsOf(Pool) {
  const create = (threads, options) =>
    new Pool({ filename, minThreads: threads, maxThreads: threads, ...options });
  const runWith = (options) => (pool, name) => (input) => pool.run(input, options(name, input));
  return {
    plain: {
      create,
      bind: (pool, name) => (input) => pool.run(input, { name }),
      close: (pool) => pool.destroy(),
      withJobs: (url) => ({ create: (threads) => create(threads, { filename: url.href }) }),
    },
    transfer: { bind: runWith((name, bytes) => ({ name, transferList: [bytes.buffer] })) },
    signal: { bind: runWith((name) => ({ name, signal: new AbortController().signal })) },
    timeout: { bind: runWith((name) => ({ name, signal: AbortSignal.timeout(60_000) })) },
    queue: { create: (threads) => create(threads, { taskQueue: new ArrayQueue() }) },
    cached: { create: () => new Pool({ filename, minThreads: 0 }) },
    cancel: {
      cancellable: (pool, name) => (input) => {
        const controller = new AbortController();
        const promise = pool.run(input, { name, signal: controller.signal });
        return { promise, cancel: () => controller.abort() };
      },
    },
  };
}
