import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { entries, root, runtimes } from "../../scripts/toolchain.js";
import { run } from "../support/process.js";
import { test } from "../support/test.js";
import { codeOf, FENCE, ONCE, pages, read, sources } from "./files.js";

const proseOf = (page) => read(page).replace(FENCE, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)]
    .map(([, title]) => title.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));
}

function leadsSomewhere(page, link) {
  const [path, anchor] = decodeURIComponent(link).split("#");
  const target = path === "" ? page : posix.join(posix.dirname(page), path);
  return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("every export of every entry has a doc comment and names only public types", async () => {
  await run(["doc", "--lint", ...entries], { command: runtimes.deno.binary, cwd: root });
}, ONCE);

test("every link between the project's files leads somewhere", () => {
  const links = pages.flatMap((page) =>
    [...proseOf(page).replace(/`[^`]*`/g, "").matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)]
      .map(([, link]) => [page, link])
  );
  assert.notEqual(links.length, 0);
  assert.deepEqual(links.filter(([page, link]) => !leadsSomewhere(page, link)), []);
});

test("every message on the troubleshooting page is in the source", () => {
  // Joins the strings that are split over lines.
  const code = sources.map(codeOf).join("\n").replace(/["`] \+\s+["`]/g, "");
  const keys = [...read("docs/troubleshooting.md").matchAll(/^### `(.*)`$/gm)].map(([, key]) =>
    key
  );
  assert.notEqual(keys.length, 0);
  const pattern = (key) => new RegExp(key.split("…").map(RegExp.escape).join(".*"));
  assert.deepEqual(keys.filter((key) => !pattern(key).test(code)), []);
});
