// Built with no plugin, so that its task module is lost.
import { Executors, taskModule } from "@threadpool/executor";

console.log("started");
const jobs = taskModule(new URL("./jobs.ts", import.meta.url));
Executors.newSingleThreadExecutor().submit(jobs.lastWord()).then((word) => console.log(word));
