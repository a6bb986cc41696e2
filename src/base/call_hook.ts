/**
 * Calls user code whose failure must not disturb the pool. `onEnd` follows it: at once, or when its
 * promise has settled.
 */
export function callHook(
  hook: () => unknown,
  onError: (error: unknown) => void,
  onEnd?: () => void,
): void {
  try {
    const returned = hook() as PromiseLike<unknown> | undefined;
    if (typeof returned?.then === "function") {
      return void Promise.resolve(returned).catch(onError).then(onEnd);
    }
  } catch (error) {
    onError(error);
  }
  onEnd?.();
}
