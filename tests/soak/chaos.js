// chaos.js [--seed N] [--rounds N]: runs that many pools, each with random settings and a random
// fate. Round i uses the seed N + i, so `--seed S --rounds 1` repeats the choices of a failed one.
import { LARGEST_ROUND, readArguments, Trial } from "./trial.js";

const { seed, rounds } = readArguments({ rounds: 100 });
const trial = new Trial(seed, rounds * LARGEST_ROUND);
for (let round = 0; round < rounds; round++) {
  // Said beforehand, since a fault that blocks this thread would leave nobody to say it.
  console.error(`Round with --seed ${seed + round}`);
  await trial.round(seed + round);
}
trial.finish();
console.log(JSON.stringify(trial.audit.tally));
