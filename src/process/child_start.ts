import type { Ancestry } from "../thread/nesting.ts";
import type { ThreadStart } from "../transport/messages.ts";

/** The global by which the entry knows that it is a child's. Whoever enters the child deletes it. */
export const CHILD_KEY = "@threadpool/executor/child";

/** What a child is told at its start. */
export interface ChildStart
  extends Pick<ThreadStart, "concurrency" | "memoryLimit" | "setup" | "teardown" | "clockOrigin"> {
  readonly name: string;
  readonly ancestry: Ancestry;
  /** The folder to change to, if it was not started there. */
  readonly cwd: string | undefined;
}
