// npm test [-- FILTER...]: runs the test files whose path contains a filter, on every runtime.
// npm run test:processes [-- FILTER...]: the contract again on child processes, and how those end.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
} from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { install, root, runtimes, sourceEnv } from "./toolchain.js";

const HANG_SECONDS = Number(process.env.TEST_HANG_SECONDS ?? 600);

// Each runner writes a JUnit report to be counted, and text to be shown if anything fails.
const RUNNERS = {
  deno: (report) => ["test", "-A", "--reporter=dot", `--junit-path=${report}`],
  bun: (report) => ["test", "--only-failures", "--reporter=junit", `--reporter-outfile=${report}`],
  node: (report) => [
    "--test",
    "--test-reporter=spec",
    "--test-reporter-destination=stdout",
    "--test-reporter=junit",
    `--test-reporter-destination=${report}`,
  ],
};

const onProcesses = process.argv[2] === "--processes";

/** The files with real pools in the test's own process, but for those about ports and shared memory. */
const FOR_PROCESSES =
  /^\.\/tests\/(contract|state|production|values)\/(?!examples|process\.|growable|sequences|unreadable)/;

/** These start many processes, which would take `npm test` past five minutes. */
const SLOW = /^\.\/tests\/process\/(deaths|lookahead|parent)\./;

const isForThisRun = (path) =>
  SLOW.test(path) ? onProcesses : !onProcesses || FOR_PROCESSES.test(path);

function findTests(filters) {
  const slashes = (path) => path.replaceAll("\\", "/");
  return readdirSync(join(root, "tests"), { recursive: true })
    .map((path) => `./tests/${slashes(path)}`)
    .filter((path) => path.endsWith(".test.js") && isForThisRun(path))
    .filter((path) => filters.length === 0 || filters.some((part) => path.includes(slashes(part))))
    .sort();
}

function count(report) {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  const xml = existsSync(report) ? readFileSync(report, "utf8") : "";
  for (const entry of xml.split("<testcase ").slice(1)) {
    // Node lists a file as a passed test when it ended before any test reported.
    if (/<(failure|error)\b|^name="[^"]*\.test\.js"/.test(entry)) counts.failed++;
    else if (/<skipped\b/.test(entry)) counts.skipped++;
    else counts.passed++;
  }
  return counts;
}

/** What went wrong that the runner's own report does not show, if anything. */
function findFault({ wasStopped, signal, status }, { passed, failed, skipped }) {
  if (wasStopped) return `the runner was stopped after ${HANG_SECONDS} s`;
  if (status !== 0 && failed === 0) return `the runner exited with ${signal ?? status}`;
  if (passed + failed + skipped === 0) return "the runner ran no test";
}

async function runSuite(name, files, scratch) {
  const report = join(scratch, `${name}.xml`);
  const log = join(scratch, `${name}.log`);
  // A file, because a process that a test leaks would hold a pipe open.
  const output = openSync(log, "a");
  const start = performance.now();
  const preload = `--${name === "node" ? "import" : "preload"}=./tests/support/on_processes.js`;
  const args = [...RUNNERS[name](report), ...onProcesses ? [preload] : [], ...files];
  const runner = spawn(runtimes[name].binary, args, {
    cwd: root,
    env: { ...sourceEnv, NO_COLOR: "1", ...onProcesses && { TEST_LATCH_FOLDER: scratch } },
    stdio: ["ignore", output, output],
    timeout: HANG_SECONDS * 1000,
  });
  const [status, signal] = await once(runner, "exit");
  closeSync(output);

  const counts = count(report);
  const fault = findFault({ wasStopped: runner.killed, signal, status }, counts);
  if (fault) counts.failed++;
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(
    `${name}: ${counts.passed} ok, ${counts.failed} not ok, ${counts.skipped} skipped (${seconds} s)`,
  );
  if (counts.failed > 0) {
    console.log(readFileSync(log, "utf8").replace(/^\s*✔(?!.*\.test\.js).*\n/gm, ""));
  }
  if (fault) console.log(`${name}: ${fault}`);
  return counts;
}

/** Runs as many runtimes at once as there are processors. */
async function runSuites(files, scratch) {
  const waiting = Object.keys(RUNNERS);
  const results = [];
  async function takeTurns() {
    while (waiting.length > 0) results.push(await runSuite(waiting.shift(), files, scratch));
  }
  await Promise.all(Array.from({ length: availableParallelism() }, takeTurns));
  return results;
}

install();
const filters = process.argv.slice(onProcesses ? 3 : 2);
const files = findTests(filters);
const scratch = mkdtempSync(join(tmpdir(), "executor-test-"));
if (files.length === 0) {
  console.log(`Cannot run tests: no file matches "${filters.join('" or "')}"`);
}
const results = files.length === 0 ? [{ passed: 0, failed: 1 }] : await runSuites(files, scratch);
rmSync(scratch, { recursive: true });

const total = (key) => results.reduce((sum, counts) => sum + counts[key], 0);
console.log(`${total("passed")} passed, ${total("failed")} failed`);
process.exitCode = total("failed") === 0 ? 0 : 1;
