// npm run bench [-- --help]
import process from "node:process";
import { race } from "../bench/race.js";
import { install } from "./toolchain.js";

install();
process.exitCode = await race(process.argv.slice(2));
