// npm run test:install [-- --quick] [-- --everywhere | --builds | --oldest] [-- --deno-compile]
import process from "node:process";
import { install, root, run, runtimes } from "./toolchain.js";

const FILES = ["everywhere", "builds", "oldest"];

const flags = process.argv.slice(2);
const runFile = (name, ...args) =>
  run(runtimes.node.binary, ["--test-reporter=spec", `tests/install/${name}`, ...args], {
    cwd: root,
  });

install();
const only = FILES.filter((name) => flags.includes(`--${name}`));
const usual = FILES.filter((name) => name !== "oldest" || !flags.includes("--quick"));
const rest = flags.filter((flag) => !FILES.includes(flag.slice("--".length)));
const statuses = (only.length > 0 ? only : usual).map((name) => runFile(`${name}.js`, ...rest));
process.exitCode = Math.max(...statuses);
