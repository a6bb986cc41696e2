// Turns the declarations that TypeScript wrote into dist/cjs into those of the package.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";

/** What the declarations take from the platform, for a project that has no types for it. */
const GLOBALS = `/// <reference lib="es2022" />
/// <reference lib="esnext.disposable" />
interface AbortSignal {}
interface URL {}
`;

const read = (path) => readFileSync(path, "utf8");

/** The declaration files that these lead to, themselves included. */
function reachedFrom(files) {
  const reached = new Set(files);
  for (const file of reached) {
    for (const [, path] of read(file).matchAll(/(?:from |import\()"(\..*?)\.ts"/g)) {
      const found = join(dirname(file), `${path}.d.ts`);
      // An example in a comment may import a file that does not exist.
      if (existsSync(found)) reached.add(found);
    }
  }
  return reached;
}

/** Keeps the declarations that the entries of these names need, and gives them to both formats. */
export function finishDeclarations(dist, names) {
  const cjs = join(dist, "cjs");
  const needed = reachedFrom(names.map((name) => join(cjs, `${name}.d.ts`)));
  for (const path of readdirSync(cjs, { recursive: true })) {
    if (path.endsWith(".d.ts") && !needed.has(join(cjs, path))) rmSync(join(cjs, path));
  }
  // Only internal types name Node's, so they may be `any` where @types/node is missing.
  for (const file of needed) {
    writeFileSync(file, read(file).replace(/^import .* from "node:/gm, "// @ts-ignore\n$&"));
  }
  writeFileSync(join(cjs, "globals.d.ts"), GLOBALS);

  for (const name of names) {
    const from = (path) => `./${posix.relative(posix.dirname(name), path)}`;
    const declarations = read(join(cjs, `${name}.d.ts`));
    const reference = `/// <reference path="${from("globals.d.ts")}" />\n`;
    writeFileSync(join(cjs, `${name}.d.ts`), reference + declarations);
    // Both formats have one set, since a class with private fields is assignable only to itself.
    // But an ES module cannot pass on the default export of a CommonJS one.
    const forImport = /^export default /m.test(declarations)
      ? declarations
      : `export * from "${from(`cjs/${name}.js`)}";\n`;
    writeFileSync(join(dist, `${name}.d.ts`), forImport);
  }
}
