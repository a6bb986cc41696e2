// One heat: one row, one contestant, one process. It prints its outcome and exits.
import process from "node:process";
import { load } from "./contestants/mod.js";
import { calibrate, timePerTask } from "./rounds.js";

const { suite, id, name, ms, stepsPerMicrosecond } = JSON.parse(process.argv[2]);

async function runHeat() {
  if (id === undefined) return { value: calibrate() };
  const { rows } = await import(`./suites/${suite}.js`);
  const row = rows.find((row) => row.id === id);
  const importedAt = performance.now();
  const contestant = await load(name, row.variant);
  if (contestant.plain && row.needsVariant) return { skipped: true };
  const measure = row.measure ?? timePerTask;
  const outcome = await measure(row, { contestant, importedAt, ms, stepsPerMicrosecond });
  return { ...outcome, plain: contestant.plain };
}

const outcome = await runHeat().catch((error) => ({ error: String(error).split("\n")[0] }));
process.stdout.write(`\nOUTCOME ${JSON.stringify(outcome)}\n`, () => process.exit());
