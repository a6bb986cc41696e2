// A build step: compiles a folder of TypeScript, one task per file.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

export async function run(bind, input, output) {
  const compile = bind("compile");
  async function build(file) {
    const source = await readFile(join(input, file), "utf8");
    const compiled = file.replace(/\.ts$/, ".js");
    const { code, map } = await compile({ file, compiled, source });
    await writeFile(join(output, compiled), `${code}\n//# sourceMappingURL=${compiled}.map\n`);
    await writeFile(join(output, `${compiled}.map`), JSON.stringify(map));
  }
  await Promise.all((await readdir(input)).map(build));
}
