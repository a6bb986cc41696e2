// npm start [-- DIR]
import { join } from "node:path";
import process from "node:process";
import { install, root, run, runtimes, sourceEnv } from "./toolchain.js";

install();
const main = join(root, "examples", "compress_tree", "main.ts");
// npm moves to the package's folder, and keeps the user's own in INIT_CWD.
const options = { cwd: process.env.INIT_CWD, env: sourceEnv };
process.exitCode = run(runtimes.node.binary, [main, ...process.argv.slice(2)], options);
