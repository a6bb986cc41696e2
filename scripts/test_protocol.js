// npm run test:protocol: walks the protocol's orderings. It uses no thread, so one runtime will do.
import process from "node:process";
import { install, root, run, runtimes, sourceEnv } from "./toolchain.js";

install();
const args = ["--test-reporter=spec", "tests/protocol/orderings.js"];
process.exitCode = run(runtimes.node.binary, args, { cwd: root, env: sourceEnv });
