// Reads the project's own files. Paths are relative to its root, with forward slashes.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/toolchain.js";
import { runtime } from "../support/test.js";

export const read = (path) => readFileSync(join(root, path), "utf8");

function list(folder, extension) {
  return readdirSync(join(root, folder), { recursive: true })
    .filter((path) => path.endsWith(extension))
    .map((path) => `${folder}/${path.replaceAll("\\", "/")}`)
    .sort();
}

export const sources = ["mod.ts", ...list("src", ".ts")];

export const pages = [
  ...readdirSync(root).filter((name) => name.endsWith(".md")),
  ...list("docs", ".md"),
];

/** A source file without its comments, whose examples would pass for code. */
export const codeOf = (path) => read(path).replace(/^\s*(\/\*\*[^]*?\*\/|\/\/.*)/gm, "");

/** A fenced block, with its indent, its language and its text. */
export const FENCE = /^( *)```(.*)\n([^]*?)^\1```$/gm;

/** The options of a test that only runs a tool, whose answer is the same whoever asks. */
export const ONCE = { skip: runtime !== "node" && `${runtime} would repeat Node's run of a tool` };
