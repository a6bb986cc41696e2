import { type Forker, HostedContext, type TaskContext, type TaskHost } from "./task_context.ts";

/** A subtask that runs within another's task, and can be interrupted without it. */
export class SubtaskHost implements TaskHost {
  readonly ownContext: TaskContext = new HostedContext(this);
  readonly forker: () => Forker | undefined;
  /** The task itself, however deep the subtask is. */
  readonly #task: TaskHost;
  readonly #isCancelled: (() => boolean) | undefined;
  readonly #listeners: (() => void)[] = [];
  #isInterrupted = false;

  constructor(parent: TaskHost, forker: () => Forker | undefined, isCancelled?: () => boolean) {
    this.#task = #task in parent ? parent.#task : parent;
    this.forker = forker;
    this.#isCancelled = isCancelled ?? (#task in parent ? parent.#isCancelled : undefined);
  }

  get threadName(): string {
    return this.#task.threadName;
  }

  get context(): unknown {
    return this.#task.context;
  }

  isInterrupted(): boolean {
    return this.#isInterrupted ||= this.#isCancelled?.() || this.#task.isInterrupted();
  }

  onInterrupt(listener: () => void): void {
    this.#listeners.push(listener);
    this.#task.onInterrupt(listener);
  }

  interrupt(): void {
    this.#isInterrupted = true;
    for (const listener of this.#listeners) listener();
  }

  progress(value: unknown): void {
    this.#task.progress(value);
  }

  /** A subtask's result is always copied. */
  transfer(): void {}
}
