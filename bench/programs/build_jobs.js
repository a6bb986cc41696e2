import { transform } from "sucrase";

export function compile({ file, compiled, source }) {
  const { code, sourceMap } = transform(source, {
    transforms: ["typescript", "imports"],
    filePath: file,
    sourceMapOptions: { compiledFilename: compiled },
  });
  return { code, map: sourceMap };
}
