import * as poolifier from "poolifier-web-worker";
import { variantsOf } from "./poolifier_like.js";

const worker = new URL("./poolifier_web_worker_thread.js", import.meta.url);

export const variants = variantsOf(poolifier, worker);
