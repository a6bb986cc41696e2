import { taskModule } from "@threadpool/executor";

export { failureOf, range, recordReports } from "../contract/support.js";

export const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));
