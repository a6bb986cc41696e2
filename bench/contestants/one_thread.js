import * as jobs from "../jobs.js";

export const variants = {
  plain: {
    create() {},
    bind: (_pool, job) => jobs[job],
    batch: (_pool, job) => (inputs) => inputs.map(jobs[job]),
    close() {},
    withJobs: (url) => ({ create: () => import(url.href), bind: (module, job) => module[job] }),
  },
};
