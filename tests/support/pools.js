import { test } from "./test.js";

/**
 * Declares a test whose pools are stopped when it ends, even if it fails. The body is given
 * `own(pool)`, which returns the pool.
 */
export function poolTest(name, body, options) {
  test(name, async () => {
    const pools = [];
    try {
      await body((pool) => {
        pools.push(pool);
        return pool;
      });
    } finally {
      for (const pool of pools) pool.shutdownNow();
      await Promise.all(pools.map((pool) => pool.close()));
    }
  }, options);
}
