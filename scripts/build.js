// Builds `dist`. npm runs this before it packs, and when it installs from a git URL.
import { rmSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { root, run } from "./toolchain.js";

const tsc = join(root, "node_modules", "typescript", "bin", "tsc");

rmSync(join(root, "dist"), { recursive: true, force: true });
process.exitCode = run(process.execPath, [tsc, "--project", "tsconfig.build.json"], { cwd: root });
