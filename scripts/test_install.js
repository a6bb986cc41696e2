// npm run test:install [-- --quick | --oldest] [-- --deno-compile]
import process from "node:process";
import { install, root, run, runtimes } from "./toolchain.js";

const flags = process.argv.slice(2);
const runFile = (name, ...args) =>
  run(runtimes.node.binary, ["--test-reporter=spec", `tests/install/${name}`, ...args], {
    cwd: root,
  });

install();
const everywhere = flags.includes("--oldest") ? 0 : runFile("everywhere.js", ...flags);
const oldest = flags.includes("--quick") ? 0 : runFile("oldest.js");
process.exitCode = everywhere || oldest;
