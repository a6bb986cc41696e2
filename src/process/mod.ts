/**
 * Runs a pool's tasks in child processes, for work that a thread cannot contain.
 *
 * @module
 */

export {
  type ChildOutput,
  ChildProcessFactory,
  type ChildProcessFactoryOptions,
} from "./child_process_factory.ts";
