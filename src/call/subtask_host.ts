import { type Forker, HostedContext, type TaskContext, type TaskHost } from "./task_context.ts";

/** The subtasks that listen for each task's interrupt. A task keeps its own listeners to its end. */
const listening = new WeakMap<TaskHost, Set<SubtaskHost>>();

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
    const task = this.#task;
    this.#listeners.push(listener);
    if (!listening.has(task)) {
      listening.set(task, new Set());
      task.onInterrupt(() => listening.get(task)!.forEach((host) => host.interrupt()));
    }
    listening.get(task)!.add(this);
  }

  interrupt(): void {
    this.#isInterrupted = true;
    for (const listener of this.#listeners) listener();
  }

  /** The subtask has ended. */
  close(): void {
    listening.get(this.#task)?.delete(this);
  }

  progress(value: unknown): void {
    this.#task.progress(value);
  }

  /** A subtask's result is always copied. */
  transfer(): void {}
}
