// npm run soak [-- ARGUMENTS]
import process from "node:process";
import { install, root, run, runtimes, sourceEnv } from "./toolchain.js";

install();
for (const [name, runtime] of Object.entries(runtimes)) {
  console.log(`Soak on ${name}`);
  const args = [...runtime.run, "tests/soak/soak.js", ...process.argv.slice(2)];
  if (run(runtime.binary, args, { cwd: root, env: sourceEnv }) !== 0) {
    console.error(`The soak failed on ${name}`);
    process.exitCode = 1;
  }
}
