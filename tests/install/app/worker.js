import "@threadpool/executor/worker";
