// A pool changes its state in *transitions*, in which no user code runs but a user's own queue. Hooks,
// listeners and reports are *effects*: they wait until the outermost transition is complete, so they
// find the counts right and may call back in. What they start is queued behind them, so it cannot
// recurse. After the effects, the pool is balanced, which is a transition too.

export class Effects {
  readonly #balance: () => void;
  readonly #onError: (error: unknown) => void;
  #depth = 0;
  #due: (() => void)[] = [];
  #isBalanced = true;

  constructor(balance: () => void, onError: (error: unknown) => void) {
    this.#balance = balance;
    this.#onError = onError;
  }

  /** Makes a transition. One that gives false has changed nothing. */
  transition<T>(change: () => T): T {
    let result: T | undefined;
    this.#depth++;
    try {
      return result = change();
    } finally {
      if (result !== false) this.#isBalanced = false;
      if (--this.#depth === 0) this.#flush();
    }
  }

  /** Runs an effect: now, unless a transition or another effect is under way. */
  add(effect: () => void): void {
    this.#due.push(effect);
    if (this.#depth === 0) this.#flush();
  }

  #flush(): void {
    this.#depth++;
    try {
      while (this.#due.length > 0 || !this.#isBalanced) {
        if (this.#due.length > 0) this.#runDue();
        else {
          this.#isBalanced = true;
          this.#balance();
        }
      }
    } finally {
      this.#depth--;
    }
  }

  #runDue(): void {
    const due = this.#due;
    this.#due = [];
    for (const effect of due) {
      try {
        effect();
      } catch (error) {
        this.#onError(error);
      }
    }
  }
}
