import { Buffer } from "node:buffer";
import { opendirSync } from "node:fs";
import { sep } from "node:path";

// Latin-1 has a character for every byte. Deno 2.9 gives names only as UTF-8, so there any other
// name is an unreadable file, and it wants a bufferSize once any option is given.
const encoding = "Deno" in globalThis ? "utf8" : "latin1";

/**
 * Yields the regular files under a directory, one at a time. Links are not followed, so there are
 * no loops, and FIFOs and devices, which might never end, are left out. Paths are bytes, because a
 * name need not be valid UTF-8.
 */
export function* walk(
  path: Buffer,
  onUnreadable: (path: Buffer, error: unknown) => void,
): Generator<Buffer> {
  let directory;
  try {
    directory = opendirSync(path, { encoding, bufferSize: 32 });
    for (let entry; (entry = directory.readSync()) !== null;) {
      const child = Buffer.concat([path, Buffer.from(sep + entry.name, encoding)]);
      if (entry.isDirectory()) yield* walk(child, onUnreadable);
      else if (entry.isFile()) yield child;
    }
  } catch (error) {
    onUnreadable(path, error);
  } finally {
    directory?.closeSync();
  }
}
