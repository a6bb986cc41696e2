// Runs and type-checks each ```ts block of the doc comments and the manual. A block whose first line
// names a file, as `// jobs.ts` does, can be imported by the others on its page. A ```ts ignore
// block is a fragment, and is left out.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root, tsc } from "../../scripts/toolchain.js";
import { RUN, run } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { FENCE, ONCE, pages, read, sources } from "./files.js";

function blocksOf(path) {
  const text = path.endsWith(".ts") ? read(path).replace(/^ *\*( |$)/gm, "") : read(path);
  return [...text.matchAll(FENCE)].filter((match) => match[2] === "ts").map((match) => {
    const code = match[3].replace(new RegExp(`^${match[1]}`, "gm"), "");
    const line = text.slice(0, match.index).split("\n").length;
    const name = /^\/\/ ([\w/-]+\.ts)\b/.exec(code)?.[1];
    return { folder: `${path.replaceAll("/", "-")}-line-${line}`, name, code };
  });
}

/** Gives each block a folder, with the latest version of each file that its page names. */
function layOut(blocks, write) {
  const named = new Map();
  for (const { name, code } of blocks.toReversed()) if (name) named.set(name, code);
  return blocks.map(({ folder, name, code }) => {
    if (name) named.set(name, code);
    for (const [file, text] of named) write(`${folder}/${file}`, text);
    if (!name) write(`${folder}/block.ts`, code);
    return `./${folder}/${name ?? "block.ts"}`;
  });
}

async function withExamples(use) {
  // Inside the project, where the package's name leads to its source.
  mkdirSync(join(root, "tmp"), { recursive: true });
  const cwd = mkdtempSync(join(root, "tmp", "examples-"));
  function write(path, text) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  try {
    const files = [...sources, ...pages].flatMap((path) => layOut(blocksOf(path), write));
    assert.ok(files.some((file) => file.startsWith("./mod.ts-")), "no example was found");
    await use({ cwd, files, write });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

test("every example runs, and leaves nothing that holds the process", () =>
  withExamples(async ({ cwd, files, write }) => {
    write(
      "all.js",
      `const failed = [];
      for (const file of ${JSON.stringify(files)}) {
        console.log(file);
        await import(file).catch((error) => failed.push(file + ": " + (error?.stack ?? error)));
      }
      console.log("\\n" + JSON.stringify(failed));`,
    );
    const { stdout } = await run([...(runtime === "deno" ? ["run", "-A"] : RUN), "all.js"], {
      cwd,
    });
    assert.match(stdout, /^\[("\.\/.*")?\]$/m, "an example ended the process");
    assert.deepEqual(JSON.parse(stdout.match(/^\[("\.\/.*")?\]$/gm).at(-1)), []);
  }));

test("every example type-checks", () =>
  withExamples(async ({ cwd, files, write }) => {
    write("tsconfig.json", JSON.stringify({ extends: "../../tsconfig.json", files, include: [] }));
    await run([tsc], { cwd });
  }), ONCE);
