import { work } from "./work.js";

console.log("started");
await work(new URL("./jobs.js", import.meta.url), new URL("./worker.js", import.meta.url));
console.log("done");
