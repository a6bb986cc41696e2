// Starts a script on a stage and watches over it.
import { spawn } from "node:child_process";
import process from "node:process";
import { createInterface } from "node:readline";

/**
 * Runs `command` with `request` as its last argument. A line of output such as `OUTCOME {…}` calls
 * `listeners.OUTCOME(value, stop)`, where `stop(error)` kills the process. Resolves, once it is
 * gone, to `{ ms, succeeded, error }`: how long it lived, and how it ended. With `hasChildren`, those are
 * killed with it, since a peer's may outlive it.
 */
export function launch(stage, [binary, ...args], request, hangMs, listeners, hasChildren) {
  const start = performance.now();
  const child = spawn(binary, [...args, JSON.stringify(request)], {
    cwd: stage.folder,
    env: { ...stage.env, NO_COLOR: "1" },
    stdio: ["ignore", "pipe", "pipe"],
    detached: hasChildren,
  });

  let stoppedFor;
  let errors = "";
  function stop(error) {
    stoppedFor ??= error;
    child.kill("SIGKILL");
  }
  const timer = setTimeout(stop, hangMs, `Hung for ${Math.round(hangMs / 1000)} s`);
  if (hasChildren) child.on("exit", () => killGroup(child.pid));
  child.on("error", (error) => stop(error.message));
  child.stderr.on("data", (chunk) => errors += chunk);
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [, word, json] = /^([A-Z]+) (.*)/.exec(line) ?? [];
    listeners[word]?.(JSON.parse(json), stop);
  });
  return new Promise((resolve) => {
    child.on("close", (code, signal) => {
      const ms = performance.now() - start;
      clearTimeout(timer);
      const reason = /^.*\berror\b.*|^\w*Error.*/im.exec(errors)?.[0] ?? errors.slice(0, 200);
      const error = stoppedFor ?? `Exited with ${signal ?? code}: ${reason.trim()}`;
      resolve({ ms, succeeded: code === 0 && stoppedFor === undefined, error });
    });
  });
}

function killGroup(pid) {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // None of it is left.
  }
}
