// Runs the checks in Vite's development server, and then an edited task on a pool that outlives the edit.
import { writeFileSync } from "node:fs";
import { Executors } from "@threadpool/executor";
import threadpool from "@threadpool/executor/plugin";
import { createServer } from "vite";

const noticed = Promise.withResolvers();
const server = await createServer({
  logLevel: "warn",
  server: { middlewareMode: true, ws: false },
  plugins: [threadpool.vite(), { name: "notice", hotUpdate: () => void noticed.resolve() }],
});
const load = () => server.ssrLoadModule("/src/checks.ts");
const pool = Executors.newSingleThreadExecutor();

console.log("started");
const { check, jobs } = await load();
console.log(await check());
console.log(await pool.submit(jobs.lastWord()));

writeFileSync("src/last_word.ts", 'export const LAST_WORD = "edited";');
await noticed.promise;
console.log(await pool.submit((await load()).jobs.lastWord()));
await Promise.all([pool.close(), server.close()]);
