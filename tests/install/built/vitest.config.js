import threadpool from "@threadpool/executor/plugin";

export default { plugins: [threadpool.vite()], test: { include: ["vitest.spec.js"] } };
