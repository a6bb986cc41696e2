import { Tinypool } from "tinypool";
import { variantsOf } from "./piscina_like.js";

const common = variantsOf(Tinypool);
const onProcesses = (serialization) => ({
  create: (threads) => common.plain.create(threads, { runtime: "child_process", serialization }),
});

export const variants = {
  ...common,
  process: onProcesses(),
  "process-bytes": onProcesses("advanced"),
};
