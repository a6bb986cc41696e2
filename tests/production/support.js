import { taskModule } from "../../mod.ts";

export const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));

export const range = (length) => Array.from({ length }, (_, index) => index);

/** Reads an async iterable to its end. What came before a failure is left in `into`. */
export async function collect(iterable, into = []) {
  for await (const value of iterable) into.push(value);
  return into;
}

/** Lets the event loop have a turn. */
export const turn = () => new Promise((resolve) => setTimeout(resolve));
