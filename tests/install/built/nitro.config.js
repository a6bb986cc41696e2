import threadpool from "@threadpool/executor/plugin";

export default { serverDir: ".", rollupConfig: { plugins: [threadpool.rollup()] } };
