import threadpool from "@threadpool/executor/plugin";

threadpool.vite({ inline: true });
// @ts-expect-error: the declarations must carry the options.
threadpool.esbuild({ inline: "yes" });
