// Recursion that forks may come to the end of the stack at any call. A step of the protocol that was
// cut short there would leave the two sides at odds, so each first makes sure of room.

/** 64 KB as arguments. V8 wants 40 of those before it compiles a function. */
const FILLER: number[] = [];
const FILLER_LENGTH = 8192;

/** Throws the runtime's RangeError if the stack is nearly full. */
export function needStack(): void {
  while (FILLER.length < FILLER_LENGTH) FILLER.push(0);
  Reflect.apply(Math.abs, undefined, FILLER);
}

export function hasStack(): boolean {
  try {
    needStack();
    return true;
  } catch {
    return false;
  }
}
