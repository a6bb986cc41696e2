import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { Rig, task } from "./rig.js";

const LENGTH = 2000;

const COSTS = {
  even: () => 0.5,
  rising: (index) => index / LENGTH,
  "all in a tenth, in the middle": (index) => Math.abs(index - 1000) < 100 ? 5 : 0.001,
  "all in the last tenth": (index) => index >= 1800 ? 5 : 0.001,
};

for (const [name, costOf] of Object.entries(COSTS)) {
  test(`mapRange keeps four threads busy to the end, with work that is ${name}`, async () => {
    const rig = new Rig({ corePoolSize: 4 });
    const timeOf = (from, to) => {
      let ms = 0;
      for (let index = from; index < to; index++) ms += costOf(index);
      return ms;
    };
    const start = rig.clock.now();
    const parts = rig.pool.mapRange(LENGTH, task).toArray();
    const endOf = ({ startedAt, args }) => startedAt + timeOf(...args);
    for (await rig.settle(); rig.factory.runs.length > 0; await rig.settle()) {
      const [next] = rig.factory.runs.sort((a, b) => endOf(a) - endOf(b));
      await rig.advance(Math.max(endOf(next) - rig.clock.now(), 0));
      next.finish();
    }
    const ideal = timeOf(0, LENGTH) / 4;
    assert(rig.clock.now() - start < 1.2 * ideal, `${rig.clock.now() - start} ms, not ${ideal}`);
    assert((await parts).length < 400);
    await rig.end();
  });
}
