import v8 from "node:v8";
import vm from "node:vm";

v8.setFlagsFromString("--expose-gc");

/** Collects this thread's garbage. */
export const collectGarbage = vm.runInNewContext("gc");
