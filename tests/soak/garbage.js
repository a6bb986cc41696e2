import v8 from "node:v8";
import vm from "node:vm";

let gc;

/** Collects this thread's garbage. */
export function collectGarbage() {
  if ("Bun" in globalThis) return Bun.gc(true);
  if (gc === undefined) {
    v8.setFlagsFromString("--expose-gc");
    gc = vm.runInNewContext("gc");
  }
  gc();
}
