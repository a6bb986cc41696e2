/** The members of the global `Worker` that Deno and Bun share. Node's types have no such class. */
export interface WebWorker {
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
  postMessage(message: unknown, transfer: object[]): void;
  terminate(): void;
}

interface WorkerEvent extends Event {
  readonly message?: string;
  readonly error?: unknown;
  readonly code?: number;
}

/** Starts a module in a global `Worker`, whose errors go to `onError` and no further. */
export function startWebWorker(
  url: string,
  options: object,
  onError: (cause: unknown) => void,
): WebWorker {
  const { Worker } = globalThis as unknown as {
    Worker: new (url: string, options: object) => WebWorker;
  };
  const worker = new Worker(url, { ...options, type: "module" });
  worker.addEventListener("error", (event) => {
    event.preventDefault();
    onError(event.error ?? new Error(event.message));
  });
  return worker;
}

/** Deno 2.9 keeps a Worker's undocumented ref method under the only symbol with no description. */
export function findSetRef(): ((ref: boolean) => void) | undefined {
  const { prototype } = Reflect.get(globalThis, "Worker");
  const key = Object.getOwnPropertySymbols(prototype).find((symbol) => !symbol.description);
  return key && Reflect.get(prototype, key);
}
