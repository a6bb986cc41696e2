// The .ts files here are only compiled. Each @ts-expect-error fails if its line compiles.
import { fileURLToPath } from "node:url";
import { run } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const cwd = fileURLToPath(new URL("../..", import.meta.url));

test(
  "deno check infers task types, refuses mistakes and accepts the Java examples",
  () =>
    run(["check", "tests/types/tasks.ts", "tests/types/executors.ts", "examples/java"], { cwd }),
  { skip: runtime !== "deno" && "only Deno has deno check" },
);

test(
  "tsc infers task types, refuses mistakes and accepts the Java examples",
  () => run(["node_modules/typescript/bin/tsc", "--project", "tests/types"], { cwd }),
  { skip: runtime !== "node" && "Node alone runs tsc, as its answer is the same everywhere" },
);
