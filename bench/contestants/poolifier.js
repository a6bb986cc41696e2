import { fileURLToPath } from "node:url";
import * as poolifier from "poolifier";
import { variantsOf } from "./poolifier_like.js";

const worker = fileURLToPath(new URL("./poolifier_thread.js", import.meta.url));

export const variants = variantsOf(poolifier, worker);
