// npm run bench:bullmq [-- --smoke]: BullMQExecutor against BullMQ alone, on a server of its own.
import process from "node:process";
import { fileURLToPath } from "node:url";
import { install, run, runtimes, sourceEnv } from "../../scripts/toolchain.js";

install();
const race = fileURLToPath(new URL("./race.js", import.meta.url));
process.exitCode = run(runtimes.node.binary, [race, ...process.argv.slice(2)], { env: sourceEnv });
