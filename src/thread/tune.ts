// Where a runtime is quicker another way than Node's. Each choice names the benchmark row that it earns on.

import { tuning } from "../base/tuning.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";

export function tuneToRuntime(): void {
  if (RUNTIME === "Deno") {
    // `Buffer#write` takes 5 ns for each UTF-16 code unit ("unicode").
    tuning.usesBufferWrite = false;
    // Its ports are quicker with long text that is not ASCII ("big-unicode").
    tuning.postedArgument.characters = tuning.postedResult.characters = 192 * 1024;
  } else if (RUNTIME === "Bun") {
    // Its ports share a string and copy nothing. An argument must wait to be asked for ("source").
    tuning.postedArgument.characters = 64 * 1024;
    tuning.postedResult.characters = 4 * 1024;
    // It collects more often for each buffer that a thread makes, even one that leaves ("bytes-out").
    tuning.postedResult.bytes = Infinity;
    // It makes keys of strings quicker than JavaScript can ("words").
    tuning.serializer = {
      serialize: (value) => loadBuiltin("bun:jsc").serialize(value, { binaryType: "nodebuffer" }),
      deserialize: (bytes) => loadBuiltin("bun:jsc").deserialize(bytes),
    };
    // It makes a new string of each index that it lists ("paths").
    tuning.inspectedLength = 24;
    // Each thread's heap counts all of a shared buffer, touched or not, and lets that much more
    // garbage gather. At full size, that would double the peak memory of the "server" program.
    tuning.growsMemory = true;
  }
}
