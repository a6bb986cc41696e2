// Callbacks, keys and registered classes, each beside the peers that have it, or our own plain case.
import { Order } from "../jobs.js";
import { check, playFor, sameJson } from "../rounds.js";

export const defaults = { heats: 3, ms: 1000 };

const TEN_TIMES = { node: 10, deno: 10, bun: 10 };
const CALLS = 2000;

async function callbackTrip(_row, { contestant, ms }) {
  const pool = await contestant.create(2);
  async function play(clock) {
    clock.start();
    const sum = await contestant.ask(pool, CALLS, (n) => n + 1);
    clock.end();
    check(sum, CALLS * (CALLS + 1) / 2);
  }
  await playFor({ play, size: CALLS }, ms);
  return { value: await playFor({ play, size: CALLS }, ms) };
}

const fieldsOf = (id) => ({ id, sku: `A-${id}`, price: 19.99, quantity: id % 7, gift: false });

function orders(id, count) {
  const shared = { job: "echo", size: 20_000 / count ** 0.8 | 0, same: sameJson };
  const input = (i) => Array.from({ length: count }, (_, n) => fieldsOf(i + n));
  return [
    { ...shared, id, title: `${count} as plain objects, echoed`, input },
    {
      ...shared,
      id: `${id}-class`,
      title: `${count} as instances, echoed`,
      input: (i) => input(i).map((fields) => new Order(fields)),
      same: (a, b) => a[0].constructor === b[0].constructor && sameJson(a, b),
      variant: "classes",
      versus: id,
      limit: 1.5,
    },
  ];
}

const keyed = { title: "A burst with 100 keys", variant: "keyed", size: 5000 };

export const rows = [
  ...["comlink", "by-hand"].map((against) => ({
    id: `callback-${against}`,
    group: "callback",
    title: "A callback's round trip",
    measure: callbackTrip,
    entrants: ["executor", against],
    against,
    target: TEN_TIMES,
  })),
  { id: "burst", title: "A burst of 5,000 tiny tasks", size: 5000 },
  { ...keyed, id: "keyed", versus: "burst", limit: 1.5 },
  {
    ...keyed,
    id: "keyed-jest",
    entrants: ["executor", "jest-worker"],
    against: "jest-worker",
    target: TEN_TIMES,
  },
  ...orders("order", 1),
  ...orders("orders", 200),
].map((row) => ({ entrants: ["executor"], ...row }));
