// The kinds of argument and option that a task can have. A pool must treat all of them alike.

const KIB = 1024;
const repeated = new SharedArrayBuffer(8);
const numbers = Array.from({ length: 384 * KIB }, (_, index) => index + 0.5);

const moved = (value) => ({ value, options: { transfer: [value] } });
const withOptions = (options) => ({ value: 1, options });

/** Tasks that fit in shared memory whole, so a thread needs nothing more of the pool to start one. */
export const SELF_CONTAINED = {
  "a plain argument": () => ({ value: 1 }),
  "500 KiB of bytes": () => ({ value: new Uint8Array(500 * KIB) }),
  "a transfer of 8 bytes": () => moved(new ArrayBuffer(8)),
  "a transfer of 64 KiB": () => moved(new ArrayBuffer(64 * KIB)),
  "a queueTimeout": () => withOptions({ queueTimeout: 60_000 }),
  "a timeout": () => withOptions({ timeout: 60_000 }),
  "a signal": () => withOptions({ signal: new AbortController().signal }),
  "onProgress": () => withOptions({ onProgress() {} }),
};

/** Those, and tasks that need a message too, but can be sent again if their thread fails to start. */
export const COPIED = {
  ...SELF_CONTAINED,
  "new shared memory": () => ({ value: new SharedArrayBuffer(8) }),
  "repeated shared memory": () => ({ value: repeated }),
  "a Blob": () => ({ value: new Blob(["text"]) }),
};

/** Each makes a fresh `{ value, options }`. */
export const KINDS = {
  ...COPIED,
  "512 KiB of bytes": () => ({ value: new Uint8Array(512 * KIB) }),
  "3 MB of numbers": () => ({ value: numbers }),
  "a transfer of 4 MiB": () => moved(new ArrayBuffer(4096 * KIB)),
  "a port": () => moved(new MessageChannel().port1),
};

/** Calls `body` with each of `kinds` in turn. A failure names the kind. */
export async function forEachKind(kinds, body) {
  for (const [name, make] of Object.entries(kinds)) {
    try {
      await body(make);
    } catch (cause) {
      throw new Error(`With ${name}: ${cause?.message}`, { cause });
    }
  }
}
