/** The variants of poolifier, and of poolifier-web-worker, which has the same interface. */
export function variantsOf({ availableParallelism, DynamicThreadPool, FixedThreadPool }, worker) {
  const executeWith = (signal) => (pool, job) => (input) => pool.execute(input, job, signal());
  return {
    plain: {
      create: (threads) => new FixedThreadPool(threads, worker),
      bind: (pool, job) => (input) => pool.execute(input, job),
      close: (pool) => pool.destroy(),
    },
    transfer: {
      bind: (pool, job) => (bytes) => pool.execute(bytes, job, undefined, [bytes.buffer]),
    },
    signal: { bind: executeWith(() => new AbortController().signal) },
    timeout: { bind: executeWith(() => AbortSignal.timeout(60_000)) },
    invokeAll: { batch: (pool, job) => (inputs) => pool.mapExecute(inputs, job) },
    cached: { create: () => new DynamicThreadPool(1, availableParallelism(), worker) },
  };
}
