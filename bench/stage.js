// A stage is where heats run: the folder that holds `bench`, and the environment.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { npm, root, sourceEnv } from "../scripts/toolchain.js";
import { PEERS, SPECIALISTS } from "./contestants/mod.js";

/** What the jobs of the programs suite import. */
const LIBRARIES = ["handlebars", "sucrase"];

export const sourceStage = () => ({ folder: root, env: sourceEnv });

/** Makes a folder that lasts as long as this process. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "executor-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Packs the library and installs it, with the peers, in a temporary folder. */
export function packedStage() {
  const folder = temporaryFolder();
  npm(["pack", "--loglevel=error", "--pack-destination", folder]);

  const { name, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const needed = Object.entries(devDependencies)
    .filter(([name]) =>
      name in PEERS || [...SPECIALISTS, ...LIBRARIES].includes(name) ||
      name.startsWith("@opentelemetry/")
    );
  const dependencies = { [name]: `file:${readdirSync(folder)[0]}`, ...Object.fromEntries(needed) };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", dependencies }));
  npm(["install", "--loglevel=error", "--prefer-offline", "--no-audit", "--no-fund"], folder);
  cpSync(join(root, "bench"), join(folder, "bench"), { recursive: true });
  return { folder, env: process.env };
}
