// How each runtime is started as a child. Its program comes on stdin, so there is no file to lose.

import { dirname } from "node:path";
import { isScript, runScript } from "../thread/entry_script.ts";
import { loadBuiltin } from "../thread/load_builtin.ts";
import { besideProgram } from "../thread/program_scope.ts";
import { isOlderThan, RUNTIME } from "../thread/runtime.ts";
import { CHILD_KEY } from "./child_start.ts";
import { checkMaySpawn, isGranted, withPermissions } from "./deno_permissions.ts";

export interface Command {
  readonly file: string;
  readonly args: string[];
  /** Where the runtime starts, which decides what its flags mean and which settings it finds. */
  readonly cwd: string;
  readonly env: Record<string, string | undefined>;
  /** For its stdin. */
  readonly script: string;
}

/** The user's part of a command. */
export interface CommandOptions {
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly argv?: readonly string[];
  readonly execArgv?: readonly string[];
}

/** Flags that say what the parent runs, or that only one process can have. */
const PARENTS_OWN =
  /^(-[eip]+|--(eval|print|interactive|input-type|entry-url|run|hot|cwd|(experimental-)?test.*|watch.*|inspect.*|debug-port))(=|$)/;

/** Throws if this program cannot have children. */
export function checkRuntime(): void {
  if (RUNTIME === "Deno" && isOlderThan(2, 9, 2)) {
    throw new Error(
      "Cannot start child processes: before 2.9.2, Deno cannot give one a pipe of its own; upgrade Deno, or use threads",
    );
  }
  const isOneExecutable = RUNTIME === "Deno"
    ? Reflect.get(globalThis, "Deno").build.standalone
    : RUNTIME === "Node" && loadBuiltin("node:sea").isSea();
  if (isOneExecutable) {
    throw new Error(
      `Cannot start child processes: this executable can run only its own program; run the program with ${RUNTIME} itself, or use threads`,
    );
  }
  if (RUNTIME === "Deno") checkMaySpawn();
}

/** The command that starts a child on `entry`, the URL or the text of the child's code. */
export function commandFor(entry: string, options: CommandOptions): Command {
  const process = loadBuiltin("node:process");
  const { env = process.env, argv = [], execArgv = inheritedFlags(process.execArgv) } = options;
  const common = { file: process.execPath, cwd: process.cwd(), script: scriptFor(entry) };
  if (RUNTIME === "Node") return { ...common, env, args: [...execArgv, "-", ...argv] };
  if (RUNTIME === "Bun") {
    // The variable makes a compiled executable act as Bun itself.
    const args = ["--no-env-file", ...execArgv, "run", "-", ...argv];
    return { ...common, env: { ...env, BUN_BE_BUN: "1" }, args };
  }
  // Deno looks for the settings of a program on stdin from its folder, and not from the parent's file.
  const hasSettings = execArgv.some((flag) => /^(-c|--config|--import-map)(=|$)/.test(flag));
  const home = dirname(besideProgram("child.js"));
  const cwd = hasSettings || !isGranted("read", common.cwd) ? common.cwd : home;
  const flags = withPermissions(execArgv, [common.cwd, home]);
  return { ...common, cwd, env, args: ["run", "--no-prompt", "--ext=js", ...flags, "-", ...argv] };
}

function inheritedFlags(flags: readonly string[]): string[] {
  let isKept = false;
  // What starts with no dash is the value of the flag before it.
  return flags.filter((flag) =>
    isKept = flag.startsWith("-") ? flag !== "-" && !PARENTS_OWN.test(flag) : isKept
  );
}

function scriptFor(entry: string): string {
  const mark = `globalThis[${JSON.stringify(CHILD_KEY)}] = true;`;
  if (isScript(entry)) {
    return `${mark} (async () => { ${runScript(`{ script: ${JSON.stringify(entry)} }`)} })();`;
  }
  // A bundler gives the source's entry the URL of a file that holds the whole application.
  if (entry === import.meta.url || !/\/process\/entry\.[jt]s(\?|$)/.test(entry)) {
    throw new Error(
      `Cannot start a child process: the library's source is bundled into ${
        entry ?? "the application"
      }; use the npm package`,
    );
  }
  return `${mark} import(${JSON.stringify(entry)}).then(({ enter }) => enter());`;
}
