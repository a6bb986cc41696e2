// A batch job: totals a large CSV file of sales by product, a few chunks at a time.
import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

const CHUNK_BYTES = 1024 * 1024;
const IN_FLIGHT = 4;

async function* wholeLines(path) {
  let rest = "";
  for await (
    const chunk of createReadStream(path, { encoding: "utf8", highWaterMark: CHUNK_BYTES })
  ) {
    const end = chunk.lastIndexOf("\n") + 1;
    yield rest + chunk.slice(0, end);
    rest = chunk.slice(end);
  }
  if (rest) yield rest;
}

export async function run(bind, input, output) {
  const total = bind("total");
  const totals = {};
  const chunks = wholeLines(input);
  async function lane() {
    for await (const chunk of chunks) {
      for (const [product, { units, cents }] of Object.entries(await total(chunk))) {
        const sum = totals[product] ??= { units: 0, cents: 0 };
        sum.units += units;
        sum.cents += cents;
      }
    }
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  const report = Object.keys(totals).sort().map((product) => ({ product, ...totals[product] }));
  await writeFile(join(output, "totals.json"), JSON.stringify(report));
}
