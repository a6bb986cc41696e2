// The timed rows of the race, for `deno bench -A`. An iteration is a whole round.
import { load, OURS, PEERS } from "./contestants/mod.js";
import { calibrate, prepare, sleep } from "./rounds.js";
import { rows } from "./suites/core.js";

const stepsPerMicrosecond = calibrate();
const names = [OURS, ...Object.keys(PEERS).filter((name) => PEERS[name].includes("deno"))];

// Only one pool is open at a time.
let open;

for (const row of rows.filter(({ measure }) => measure === undefined)) {
  for (const name of names) {
    let round;
    const group = `${row.title} (${row.size ?? 1000} tasks an iteration)`;
    Deno.bench({ name: `${row.id}: ${name}`, group, baseline: name === OURS }, async (clock) => {
      if (round === undefined) {
        // On Deno 2.9, a peer may never say that it has closed.
        await Promise.race([open?.close(), sleep(500)]);
        open = round = await prepare(row, { contestant: await load(name), stepsPerMicrosecond });
      }
      await round.play(clock);
    });
  }
}
