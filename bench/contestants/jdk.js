// The JDK's ForkJoinPool, in a process of its own. It is left out where `java` is not installed.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

function timeFib(n) {
  const source = fileURLToPath(new URL("ForkJoinFib.java", import.meta.url));
  const { error, stdout } = spawnSync("java", [source, String(n)], { encoding: "utf8" });
  return error?.code === "ENOENT" ? undefined : stdout.split(" ").map(Number);
}

export const variants = { plain: { timeFib } };
