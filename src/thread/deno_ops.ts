// A Deno worker never ends by itself, and no public API tells whether it has I/O under way. Its
// internal `core` does: each async operation has a number, counted from 0, and can be asked after.

interface Core {
  hasPromise(id: number): boolean;
  setUpAsyncStub(name: string, op: (id: number) => true): () => unknown;
}

/** Only this many of the latest operations are looked at. A write is among them. */
const RECENT = 10_000;
/** A thread always waits for a message from its parent, and for one on its lifeline. */
const OWN = 2;

/**
 * Called as a thread starts, gives a function that says how many operations the thread has begun,
 * or gives `undefined` if one of its tasks' is pending. If Deno's internals change, it says 0.
 */
export function watchOps(): () => number | undefined {
  const Deno: object = Reflect.get(globalThis, "Deno");
  const core: Core | undefined = Reflect.get(Deno, Reflect.get(Deno, "internal"))?.core;
  if (!core?.hasPromise || !core.setUpAsyncStub) return () => 0;
  let next = 0;
  // An operation that answers at once is told the next number, and does not use it up.
  const readNext = core.setUpAsyncStub("next", (id) => (next = id, true));
  function pending(): number[] {
    readNext();
    const ids = [];
    for (let id = Math.max(next - RECENT, 0); id < next; id++) {
      if (core!.hasPromise(id)) ids.push(id);
    }
    return ids;
  }
  // The thread's own operations may date from its start.
  const first = pending();
  return () =>
    new Set([...first.filter(core.hasPromise), ...pending()]).size > OWN ? undefined : next;
}
