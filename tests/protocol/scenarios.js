// What the pool does in each walk. After the last line of a script, it waits for every result.
//
// threads      how many are set up when the script begins. All are parked but the first `awake`.
// naps         threads nap and doze before they park
// interrupts   tasks look for an interrupt before they return
// ringBits     the ring has 2 ** ringBits slots, from `firstPosition`
// tasks        by name, how a task differs from one that returns at once:
//   needs            it cannot return until that other task has begun
//   awaitsInterrupt  it cannot return until it is interrupted
//   talks            it cannot return until the pool has answered its progress
//   isAsync          it returns after its thread has parked
//   large            its arguments and its result do not fit a slot
//   parcel           it has attachments, so it is mailed
//   shares           it holds a shared buffer
// outcomes     each way in which a task settles in some ordering, which shows that the race was run

const submit = (name) => (pool) => pool.submit(name);
const cancel = (name) => (pool) => pool.cancel(name);
const interrupt = (name) => (pool) => pool.interrupt(name);
const abandon = (name) => (pool) => pool.abandon(name);
const answer = (name) => (pool) => pool.answer(name);
const begun = (name) => (pool) => pool.blockUntilBegun(name);
const settled = (name) => (pool) => pool.hasSettled(name);
const retire = (id) => (pool) => pool.retire(id);
const giveUp = (id) => (pool) => pool.giveUp(id);
const doom = (id) => (pool) => pool.doom(id);
const pin = (pool) => pool.pin();
const share = (pool) => pool.share();
const sweep = (pool) => pool.sweep();
const startThread = (pool) => pool.startThread();

const BOTH_RETURN = ["a returned", "b returned"];
const ALL_RETURN = [...BOTH_RETURN, "c returned"];

export const scenarios = {
  claim: {
    promise: "two threads that race for two tasks run each once",
    threads: 2,
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  park: {
    promise: "a task that is offered as a thread parks is run",
    threads: 2,
    awake: 2,
    script: [submit("a")],
    outcomes: ["a returned"],
  },
  wake: {
    promise: "no thread sleeps while a task waits behind a long one",
    threads: 2,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  shared: {
    promise: "a thread has the shared buffer of a task that it claims, as the table changes",
    threads: 1,
    awake: 1,
    tasks: { a: { shares: true } },
    script: [share, submit("a"), sweep],
    outcomes: ["a returned"],
  },
  nap: {
    promise: "a napping thread, which counts as awake, misses no task",
    threads: 2,
    naps: true,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  parkAgain: {
    promise: "a thread that parks again on a wait that still stands is woken",
    threads: 1,
    concurrency: 2,
    tasks: { a: { isAsync: true } },
    script: [submit("a"), submit("b"), settled("a"), submit("c")],
    outcomes: ALL_RETURN,
  },
  start: {
    promise: "a thread that is starting takes the task that waits for it",
    threads: 1,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), begun("a"), startThread, submit("b")],
    outcomes: BOTH_RETURN,
  },
  bell: {
    promise: "the pool never sleeps through a result",
    threads: 2,
    script: [submit("a"), settled("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  progress: {
    promise: "the pool never sleeps through a running task's progress",
    threads: 2,
    tasks: { a: { talks: true } },
    script: [submit("a"), answer("a")],
    outcomes: ["a returned"],
  },
  large: {
    promise: "arguments in the arena and results in the outbox arrive whole",
    threads: 1,
    tasks: { a: { large: true }, b: { large: true } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  cancel: {
    promise: "a cancelled task is taken back or run, never both, and its interrupt is its own",
    threads: 2,
    interrupts: true,
    script: [submit("a"), submit("b"), cancel("a")],
    outcomes: ["a returned", "a was interrupted", "a was taken back", "b returned"],
  },
  watch: {
    promise: "a task that waits for its interrupt gets it",
    threads: 1,
    interrupts: true,
    tasks: { a: { awaitsInterrupt: true } },
    script: [submit("a"), cancel("a"), submit("b")],
    outcomes: ["a was interrupted", "a was taken back", "b returned"],
  },
  interruptMail: {
    promise: "an interrupt of mail does not reach the next task in the same slot",
    threads: 1,
    interrupts: true,
    tasks: { a: { parcel: true }, b: { parcel: true } },
    script: [submit("a"), interrupt("a"), submit("b")],
    outcomes: ["a returned", "a was interrupted", "b returned"],
  },
  abandon: {
    promise: "a task is finished or abandoned, never both, and a killed thread takes no other",
    threads: 2,
    interrupts: true,
    script: [submit("a"), cancel("a"), abandon("a"), submit("b")],
    outcomes: ["a returned", "a was interrupted", "a was lost", "a was taken back", "b returned"],
  },
  recall: {
    promise: "recalled tasks run once, and none is mailed to a busy thread",
    threads: 2,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), submit("b"), pin],
    outcomes: BOTH_RETURN,
  },
  mailFirst: {
    promise: "a later task in the ring never overtakes mail",
    threads: 1,
    awake: 1,
    tasks: { a: { parcel: true }, b: { needs: "a" } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  parcel: {
    promise: "the parcel of mail that was taken back never reaches another task",
    threads: 2,
    tasks: { a: { parcel: true }, b: { parcel: true } },
    script: [submit("a"), cancel("a"), submit("b")],
    outcomes: ["a returned", "a was taken back", "b returned"],
  },
  retire: {
    promise: "a retired thread takes no task, and ends",
    threads: 2,
    script: [submit("a"), retire(0), submit("b")],
    outcomes: BOTH_RETURN,
  },
  retireAwake: {
    promise: "a thread that is retired as it looks for work takes no later task",
    threads: 2,
    awake: 1,
    script: [retire(0), submit("a")],
    outcomes: ["a returned"],
  },
  death: {
    promise: "a thread that dies at any step loses only the task that it is running",
    threads: 2,
    script: [doom(0), submit("a"), submit("b")],
    outcomes: ["a returned", "a was lost", "b returned", "b was lost"],
  },
  deathInRing: {
    promise: "when the thread that was woken for a task dies, another is woken",
    threads: 2,
    script: [doom(0), submit("a")],
    outcomes: ["a returned", "a was lost"],
  },
  parkAtLoss: {
    promise: "a thread that parks as another is given up is woken for the next task",
    threads: 1,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), begun("a"), startThread, giveUp(0), submit("b")],
    outcomes: ["a was lost", "b returned"],
  },
  deathWithMail: {
    promise: "mail that a dead thread never claimed goes to another, with its parcel",
    threads: 2,
    tasks: { a: { parcel: true } },
    script: [doom(0), submit("a")],
    outcomes: ["a returned", "a was lost"],
  },
  lap: {
    promise: "a thread that the ring has lapped catches up",
    threads: 2,
    ringBits: 1,
    tasks: { c: { needs: "d" } },
    script: [
      submit("a"),
      settled("a"),
      submit("b"),
      settled("b"),
      submit("c"),
      begun("c"),
      submit("d"),
    ],
    outcomes: [...ALL_RETURN, "d returned"],
  },
  passOver: {
    promise: "the ring passes over a slot whose task is still running",
    threads: 2,
    ringBits: 1,
    tasks: { a: { needs: "c" } },
    script: [submit("a"), begun("a"), submit("b"), settled("b"), submit("c")],
    outcomes: ALL_RETURN,
  },
  wrap: {
    promise: "a thread that starts just before positions wrap finds its tasks",
    threads: 1,
    ringBits: 1,
    firstPosition: -1,
    script: [submit("a"), settled("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  sign: {
    promise: "tasks are claimed as positions turn negative",
    threads: 1,
    ringBits: 1,
    firstPosition: 2 ** 31 - 1,
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
};
