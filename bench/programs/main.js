// One run of one program with one contestant. Nothing here ends the process: a pool that lingers
// pays for it.
import { readFileSync, writeSync } from "node:fs";
import process from "node:process";
import { load } from "../contestants/mod.js";

const { id, name, input, output } = JSON.parse(process.argv[2]);

function peakKibibytes() {
  // On Linux, maxRSS starts from the size of the parent process.
  if (process.platform !== "linux") return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]);
}

process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  const usage = { cpu: (user + system) / 1000, memory: peakKibibytes() / 1024 };
  writeSync(1, `\nUSAGE ${JSON.stringify(usage)}\n`);
});

const { run } = await import(`./${id}.js`);
const plain = await load(name);
const contestant = { ...plain, ...plain.withJobs(new URL(`./${id}_jobs.js`, import.meta.url)) };
const pool = await contestant.create(2);
await run((job) => contestant.bind(pool, job), input, output);
await contestant.close(pool);
