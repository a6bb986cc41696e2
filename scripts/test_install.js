// npm run test:install [-- --quick] [-- --deno-compile]
import process from "node:process";
import { install, root, run, runtimes } from "./toolchain.js";

install();
const args = ["--test-reporter=spec", "tests/install/everywhere.js", ...process.argv.slice(2)];
process.exitCode = run(runtimes.node.binary, args, { cwd: root });
