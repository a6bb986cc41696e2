// The processor that BullMQ loads in its own child processes or threads.
import * as jobs from "../jobs.js";

export default (job) => jobs[job.name](job.data);
