// Deno's children inherit no permission, so each is named in a flag. A program can ask whether it has
// one, but cannot list those that it has for only some paths, hosts or variables.

import { dirname, resolve } from "node:path";

/** Each kind of permission, and the field of its descriptor that narrows it. */
const KINDS: Record<string, string> = {
  read: "path",
  write: "path",
  net: "host",
  env: "variable",
  sys: "kind",
  run: "command",
  ffi: "path",
  import: "host",
};

/** What Deno lets a program import from if it has no `--allow-import`. */
const IMPORT_HOSTS = [
  "deno.land",
  "jsr.io",
  "esm.sh",
  "raw.esm.sh",
  "cdn.jsdelivr.net",
  "raw.githubusercontent.com",
  "gist.githubusercontent.com",
].map((host) => `${host}:443`);

const ALLOW = /^--allow-([a-z]+)(?:=(.*))?$/s;
/** The other flags that grant something: `-A`, `-R`, `-qN=host`, `--permission-set` and so on. */
const SHORTHAND = /^(-[a-zA-Z]*[ARWNESIP]|--permission-set)/;

/** Whether this process has a permission, for all of `scope` or else without limit. */
export function isGranted(name: string, scope?: string): boolean {
  const descriptor = scope === undefined ? { name } : { name, [KINDS[name]]: scope };
  const { permissions } = Reflect.get(globalThis, "Deno");
  const { state, partial } = permissions.querySync(descriptor as never);
  return state === "granted" && !partial;
}

/** Throws unless this process may start children, give them its variables and kill their groups. */
export function checkMaySpawn(): void {
  const missing = ["run", "env"].filter((name) => !isGranted(name));
  if (missing.length === 0) return;
  throw new Error(
    `Cannot start child processes: Deno needs ${
      missing.map((name) => `--allow-${name}`).join(" and ")
    } for that, with no list of exceptions or limits; run the program with it, or use threads`,
  );
}

/**
 * Adds this process's permissions to `flags`, but for the kinds that those name. Where it has a kind
 * for only some paths, it adds the widest around `folders`. Throws if `flags` grant more than it has.
 */
export function withPermissions(flags: readonly string[], folders: string[]): string[] {
  const named = new Set(flags.map((flag) => ALLOW.exec(flag)?.[1]));
  const inherited = Object.keys(KINDS).filter((name) => !named.has(name)).flatMap((name) => {
    if (isGranted(name)) return `--allow-${name}`;
    if (name === "import") return limitedImports();
    const paths = KINDS[name] === "path" ? folders.flatMap((path) => widest(name, path)) : [];
    return paths.length === 0 ? [] : allow(name, paths);
  });
  return [...inherited, ...flags.map(checked)];
}

function limitedImports(): string[] {
  const hosts = IMPORT_HOSTS.filter((host) => isGranted("import", host));
  // By itself, `--deny-import` leaves the usual hosts granted.
  return hosts.length === 0 ? ["--allow-import", "--deny-import"] : [allow("import", hosts)];
}

function widest(name: string, path: string): string[] {
  if (!isGranted(name, path)) return [];
  const wider = dirname(path) === path ? [] : widest(name, dirname(path));
  return wider.length === 0 ? [path] : wider;
}

function checked(flag: string): string {
  const [, name, list] = ALLOW.exec(flag) ?? [];
  if (name === "all" || SHORTHAND.test(flag)) {
    throw new TypeError(
      `Cannot use ${flag} in execArgv: a child has this program's permissions already; ` +
        "name any other in full, as in --allow-net=example.com",
    );
  }
  if (!Object.hasOwn(KINDS, name)) return flag;
  // A comma within a scope is written twice.
  const scopes = list?.match(/(?:[^,]|,,)+/g)?.map((scope) => scope.replaceAll(",,", ","));
  if (!(scopes ?? [undefined]).every((scope) => isGranted(name, scope))) {
    throw new TypeError(
      `Cannot use ${flag} in execArgv: this program lacks that permission; run it with the same flag`,
    );
  }
  if (scopes === undefined || KINDS[name] !== "path") return flag;
  // The child may start in another folder, where a relative path would grant something else.
  return allow(name, scopes.map((path) => resolve(path)));
}

function allow(name: string, scopes: string[]): string {
  return `--allow-${name}=${scopes.map((scope) => scope.replaceAll(",", ",,"))}`;
}
