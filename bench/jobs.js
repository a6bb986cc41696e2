// What the threads run. Every contestant loads this module; most jobs take one argument.

const THREAD_ID = Math.random();

const KEYS = Array.from({ length: 100 }, (_, n) => `user ${n}`);

export const keyOf = (n) => KEYS[n % KEYS.length];

export class Order {
  constructor({ id, sku, price, quantity, gift }) {
    this.id = id;
    this.sku = sku;
    this.price = price;
    this.quantity = quantity;
    this.gift = gift;
  }
}

export function increment(n) {
  return n + 1;
}

export function echo(value) {
  return value;
}

export function discard() {}

export function fail(n) {
  throw new RangeError(`Bad input ${n}`);
}

export function priceOrder({ id, customer, items, discount }) {
  const total = items.reduce((sum, item) => sum + item.price * item.quantity, 0);
  return { id, city: customer.address.city, total: total * (1 - discount) };
}

/** Reads a byte from each page, so that the cost is the crossing and not the job. */
export function sampleBytes(bytes) {
  let sum = bytes.length + bytes[bytes.length - 1];
  for (let i = 0; i < bytes.length; i += 4096) sum += bytes[i];
  return sum;
}

export function makeBytes(seed) {
  return new Uint8Array(200_000).fill(seed);
}

export function sizeOf(value) {
  return typeof value === "number" ? value + 1 : value.length;
}

export function readShared(words) {
  return words.buffer instanceof SharedArrayBuffer ? words[0] : -1;
}

/** Each step needs the one before, so no compiler can shorten it. */
export function work(steps) {
  let hash = steps | 0;
  for (let i = 0; i < steps; i++) hash = (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + i) | 0;
  return hash >>> 2;
}

export function* countTo(n) {
  for (let i = 0; i < n; i++) yield i;
}

/** Awaits that many calls of `fn`, one after another. */
export async function askInTurn(count, fn) {
  let sum = 0;
  for (let n = 0; n < count; n++) sum += await fn(n);
  return sum;
}

/** Names its thread, slowly enough that the other threads get a turn. */
export function identify() {
  const end = performance.now() + 0.5;
  while (performance.now() < end);
  return THREAD_ID;
}

/** Counts itself in `gate[0]`, and blocks its thread until `gate[1]` is set. */
export function hold(gate) {
  Atomics.add(gate, 0, 1);
  Atomics.wait(gate, 1, 0);
}
