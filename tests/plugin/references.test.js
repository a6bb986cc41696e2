import assert from "node:assert/strict";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { rewriteReferences } from "../../src/plugin/references.ts";
import { test } from "../support/test.js";

const IMPORTER = fileURLToPath(new URL("../types/tasks.ts", import.meta.url));
const rewrite = (code) => rewriteReferences(code, IMPORTER, (file) => `<${basename(file)}>`);

test("each way of naming a task module is rewritten", async () => {
  const locations = {
    "import.meta.url": "<tasks.ts>",
    'import.meta.resolve("./jobs.ts")': "<jobs.ts>",
    "import.meta.resolve(`./jobs.js`)": "<jobs.ts>",
    'import.meta.resolve("./j\\u006fbs.ts")': "<jobs.ts>",
    "require.resolve('../types/jobs')": "<jobs.ts>",
    'new URL("jobs.ts", import.meta.url)': "<jobs.ts>",
    'new URL(/* why */ "./jobs.ts", import.meta.url).href': "<jobs.ts>",
    'new URL(\n  "./jobs.ts",\n  import.meta.url,\n)': "<jobs.ts>\n\n\n",
  };
  const calls = [
    "taskModule(…)",
    'taskModule<typeof import("./jobs.ts")>(\n  …,\n)',
    "executor.taskModule<{ run(): Promise<() => void> }>(…)",
    "(0, executor_1.taskModule)(…)",
    'import { taskModule as $jobs } from "x"; $jobs(…)',
    "taskModule<A>(url); other<B>(import.meta.url); `${{ a: taskModule(…) }}`",
    "const quote = /[\"'`/]/; taskModule(…)",
    "const half = a / 2; taskModule(…); b / 2",
    "<p>It's here</p>;\ntaskModule(…)",
  ];
  for (const call of calls) {
    for (const [location, rewritten] of Object.entries(locations)) {
      assert.equal(await rewrite(call.replace("…", location)), call.replace("…", rewritten));
    }
  }
});

test("text that only looks like a call, and a module with no source to build, are left", async () => {
  const left = [
    "// taskModule(import.meta.url)",
    "/* taskModule(import.meta.url) */",
    '"\\" taskModule(import.meta.url)"',
    "`${`a`}\ntaskModule(import.meta.url)`",
    "mytaskModule(import.meta.url)",
    "taskModule(import.meta.url + '?copy')",
    "taskModule(import.meta.resolve(`./${name}.ts`))",
    'taskModule(import.meta.resolve("node:path"))',
    'taskModule(new URL("./only_in_the_output.js", import.meta.url))',
  ];
  for (const code of left) assert.equal(await rewrite(code), undefined, code);
});
