// What the pool does in each walk. After the last line of a script, it waits for every result. The
// steps `begun` and `done` block its thread, which also spares the walk the orderings of its looks.
//
// threads      how many are set up when the script begins. All are parked but the first `awake`.
// size         the pool's size, if it is more than that
// more         how many more threads it can start. After those, its thread factory throws.
// concurrency  how many tasks a thread runs at once
// quota        how many it runs in its life
// memory       its `maxThreadMemory`
// sizes        which constants are shrunk: see load_protocol.js. The ring begins at `firstPosition`.
// naps         threads nap and doze before they park
// interrupts   tasks look for an interrupt before they return
// vets         the pool has a `beforeExecute`
// patient      the pool's brief wait for a claim never runs out
// endsBatches  the timer of the batch bell fires
// tasks        by name, how a task differs from one that returns at once:
//   needs            it cannot return until that other task has begun
//   awaits           it cannot return until the script announces that
//   awaitsInterrupt  it cannot return until it is interrupted
//   isAsync          it returns after its thread has parked
//   loads            its function loads until its thread has parked, and has claimed `until`
//   large            its arguments and its result do not fit a slot
//   heavy            its result is over its thread's budget
//   attaches, moves  it has attachments, which are copied or moved
//   shares           it holds the one shared buffer
//   progress         it reports that many values, and blocks for a slow reader if it `keepsPace`
//   yields           it streams that many values, with credit for one
//   asks             it cannot return until the script has answered its question
//   follows          it must not start until that other task is done
//   avoids           it must not run on the thread of that index
//   outgrows         its thread is over its memory when it ends
//   forks            it offers the fork "f", and then takes that step of fork_steps.js
// outcomes     all that happens in some ordering, which shows that the race was run

const step = (method) => (argument) => (pool) => pool[method](argument);
const submit = step("submit");
const pin = step("pin");
const cancel = step("cancel");
const interrupt = step("interrupt");
const settled = step("hasSettled");
const sent = step("hasSent");
const announce = step("announce");
const answer = step("answer");
const grant = step("grant");
const resize = step("resize");
const kill = step("kill");
const doom = step("doom");
const begun = (name) => (pool) => pool.blockUntil(`fate of ${name}`);
const done = (name) => (pool) => pool.blockUntil(`${name} is done`);
const endGrace = (pool) => pool.endGrace();
const handAgain = (pool) => pool.handAgain();
const pause = (pool) => pool.pause();
const recycle = (pool) => pool.recycle();
const timeOut = (pool) => pool.timeOut();
const shutdownNow = (pool) => pool.shutdownNow();
const shutdown = (pool) => pool.shutdown();

/** Brings a fork to its thief, where both it and the fork's parent wait. */
const PASS_FORK = [
  submit("a"),
  (pool) => pool.blockUntil("f is offered"),
  (pool) => pool.hasPinned(),
  (pool) => pool.blockUntil("f has reached its thief"),
];
const LET_THEM_RACE = [
  announce("f is passed on"),
  (pool) => pool.blockUntil("f's parent has acted"),
];
const thiefActed = (pool) => pool.blockForNews(1);
const FORK_MISSED = ["a returned", "f was handed over", "f was gone when its thief came"];

const BOTH_RETURN = ["a returned", "b returned"];
const ALL_RETURN = [...BOTH_RETURN, "c returned"];

export const scenarios = {
  // Claiming and sleeping.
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
  runAhead: {
    promise: "a thread runs ahead to queued tasks while the caller is blocked",
    threads: 1,
    script: [submit("a"), submit("b"), submit("c"), begun("c")],
    outcomes: ALL_RETURN,
  },
  large: {
    promise: "arguments in the arena and results in the outbox arrive whole",
    threads: 1,
    tasks: { a: { large: true }, b: { large: true } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  pause: {
    promise:
      "tasks that are taken out of the ring and put back run once, and none behind a long one",
    threads: 2,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), submit("b"), pause, done("a"), done("b")],
    outcomes: BOTH_RETURN,
  },

  // New threads.
  start: {
    promise: "a thread that is starting takes the task that waits for it",
    threads: 1,
    more: 1,
    tasks: { a: { needs: "b" } },
    script: [submit("a"), begun("a"), resize(2), submit("b")],
    outcomes: BOTH_RETURN,
  },
  firstJob: {
    promise: "a new thread takes its first job before any in the ring",
    threads: 0,
    size: 1,
    more: 1,
    tasks: { b: { needs: "a" } },
    script: [submit("a"), submit("b"), begun("b")],
    outcomes: [...BOTH_RETURN, "a was handed over"],
  },
  firstJobMoves: {
    promise: "a new thread asks for a first job whose arguments move",
    threads: 0,
    size: 1,
    more: 1,
    tasks: { a: { moves: true } },
    script: [submit("a")],
    outcomes: ["a asked", "a returned", "a was handed over"],
  },

  // The bell.
  bell: {
    promise: "the pool never sleeps through a result",
    threads: 2,
    script: [submit("a"), settled("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  progress: {
    promise: "the pool never sleeps through a running task's progress",
    threads: 2,
    tasks: { a: { progress: 1, awaits: "go" } },
    script: [submit("a"), sent("a"), announce("go")],
    outcomes: ["a returned"],
  },
  batch: {
    promise: "the end of a batch wakes the pool, with no timer",
    threads: 1,
    sizes: "batched",
    script: [submit("a"), submit("b"), submit("c")],
    outcomes: ALL_RETURN,
  },
  batchTimer: {
    promise: "a result that the batch bell holds back is collected by its timer",
    threads: 1,
    sizes: "batched",
    endsBatches: true,
    tasks: { c: { awaits: "go" } },
    script: [submit("a"), submit("b"), submit("c"), settled("b"), announce("go")],
    outcomes: ALL_RETURN,
  },
  batchQuestion: {
    promise: "the batch bell holds back no question",
    threads: 1,
    sizes: "batched",
    tasks: { b: { asks: true } },
    script: [submit("a"), submit("b"), submit("c"), answer("b")],
    outcomes: [...ALL_RETURN, "b asked"],
  },

  // Asking.
  ask: {
    promise: "a thread that claims a queued job with attachments asks for them, and gets them",
    threads: 1,
    tasks: { b: { attaches: true } },
    script: [submit("a"), submit("b")],
    outcomes: [...BOTH_RETURN, "b asked", "b was handed over"],
  },
  answerAhead: {
    promise: "an assigned job with attachments starts while the caller is blocked",
    threads: 2,
    tasks: { a: { attaches: true } },
    script: [submit("a"), begun("a")],
    outcomes: ["a returned", "a was handed over"],
  },
  answerBehind: {
    promise:
      "an assigned job with attachments behind another task starts while the caller is blocked",
    threads: 1,
    concurrency: 2,
    patient: true,
    tasks: { b: { attaches: true } },
    script: [submit("a"), submit("b"), begun("b")],
    outcomes: [...BOTH_RETURN, "b was handed over"],
  },
  handToIdle: {
    promise: "no job is handed to a thread that is busy with a long one",
    threads: 2,
    patient: true,
    tasks: { a: { needs: "b" }, b: { attaches: true } },
    script: [submit("a"), submit("b"), done("a"), done("b")],
    outcomes: [...BOTH_RETURN, "b was handed over"],
  },
  handedFirst: {
    promise: "a later task in the ring never overtakes one that was handed over",
    threads: 1,
    awake: 1,
    tasks: { a: { attaches: true }, b: { needs: "a" } },
    script: [submit("a"), submit("b")],
    outcomes: [...BOTH_RETURN, "a was handed over"],
  },
  handAgain: {
    promise: "a job that is handed on to another thread runs once, with its attachments",
    threads: 2,
    tasks: { a: { attaches: true } },
    script: [submit("a"), handAgain],
    outcomes: ["a returned", "a was handed over"],
  },
  vet: {
    promise: "a task starts only after beforeExecute has named its thread",
    threads: 2,
    vets: true,
    script: [submit("a"), begun("a")],
    outcomes: ["a returned", "a was handed over"],
  },
  vetQueued: {
    promise: "a queued task gets its permit, whether it is claimed or handed over",
    threads: 1,
    vets: true,
    tasks: { a: { awaits: "go" } },
    script: [submit("a"), begun("a"), submit("b"), announce("go"), done("a")],
    outcomes: [...BOTH_RETURN, "a was handed over", "b asked", "b was handed over"],
  },
  question: {
    promise: "a running task gets the answer to its own question",
    threads: 1,
    tasks: { a: { asks: true }, b: { asks: true } },
    script: [submit("a"), submit("b"), answer("a"), answer("b")],
    outcomes: [...BOTH_RETURN, "a asked", "b asked"],
  },
  twoQuestions: {
    promise: "two tasks on one thread get their own answers, in any order",
    threads: 1,
    concurrency: 2,
    tasks: { a: { asks: true }, b: { asks: true } },
    script: [submit("a"), submit("b"), answer("b"), answer("a")],
    outcomes: [...BOTH_RETURN, "a asked", "b asked"],
  },
  shared: {
    promise: "a thread has the shared buffer that a task names",
    threads: 1,
    tasks: { a: { shares: true }, b: { shares: true } },
    script: [submit("a"), settled("a"), submit("b"), begun("b")],
    outcomes: [...BOTH_RETURN, "a was handed over"],
  },
  sharedLate: {
    promise: "a thread that has missed a shared buffer asks for it",
    threads: 1,
    more: 1,
    tasks: { a: { shares: true, awaits: "go" }, b: { shares: true } },
    script: [submit("a"), begun("a"), submit("b"), resize(2), settled("b"), announce("go")],
    outcomes: [...BOTH_RETURN, "a was handed over", "b asked"],
  },

  // Taking back and interrupting.
  cancel: {
    promise: "a cancelled task is taken back or run, never both, and its interrupt is its own",
    threads: 2,
    interrupts: true,
    script: [submit("a"), submit("b"), cancel("a")],
    outcomes: ["a returned", "a was interrupted", "a was taken back", "b returned"],
  },
  cancelQueued: {
    promise: "a queued task that is cancelled as a thread runs ahead to it is taken back or run",
    threads: 1,
    script: [submit("a"), submit("b"), cancel("b")],
    outcomes: [...BOTH_RETURN, "b was taken back"],
  },
  watch: {
    promise: "a task that waits for its interrupt gets it",
    threads: 1,
    interrupts: true,
    tasks: { a: { awaitsInterrupt: true } },
    script: [submit("a"), cancel("a"), submit("b")],
    outcomes: ["a was interrupted", "a was taken back", "b returned"],
  },
  interruptHanded: {
    promise: "an interrupt of a job that was handed over does not reach the next in its slot",
    threads: 1,
    interrupts: true,
    tasks: { a: { attaches: true }, b: { attaches: true } },
    script: [submit("a"), interrupt("a"), done("a"), settled("a"), submit("b"), done("b")],
    outcomes: [...BOTH_RETURN, "a was handed over", "a was interrupted", "b was handed over"],
  },
  staleAnswer: {
    promise: "the answer for a job that was taken back never reaches the next in its slot",
    threads: 1,
    tasks: { a: { attaches: true }, b: { attaches: true } },
    script: [submit("a"), cancel("a"), settled("a"), submit("b"), done("b")],
    outcomes: [
      ...BOTH_RETURN,
      "a was handed over",
      "a was stopped as it prepared",
      "a was taken back",
      "b was handed over",
    ],
  },
  stuckLoad: {
    promise: "a thread whose loading task is taken back is free for the next",
    threads: 1,
    tasks: { a: { loads: { until: "b" } } },
    script: [submit("a"), cancel("a"), submit("b")],
    outcomes: ["a was stopped as it prepared", "a was taken back", "b returned"],
  },
  takeBackPreparing: {
    promise: "a preparing task is taken back or started, never both, and its slot serves again",
    threads: 1,
    sizes: "tight",
    tasks: { a: { loads: {} }, c: { loads: {} } },
    script: [submit("a"), cancel("a"), settled("a"), submit("b"), settled("b"), submit("c")],
    outcomes: [...ALL_RETURN, "a was stopped as it prepared", "a was taken back"],
  },
  staleClaim: {
    promise: "a claim that was taken back cannot start the thread's next task in the same slot",
    threads: 1,
    concurrency: 2,
    sizes: "tight",
    tasks: { a: { loads: { until: "c" } }, c: { loads: {} } },
    script: [submit("a"), submit("b"), settled("b"), cancel("a"), submit("c")],
    outcomes: ["a was stopped as it prepared", "a was taken back", "b returned", "c returned"],
  },
  abandon: {
    promise: "a task is finished or abandoned, never both, and a killed thread takes no other",
    threads: 1,
    more: 1,
    interrupts: true,
    script: [submit("a"), cancel("a"), endGrace, submit("b")],
    outcomes: ["a returned", "a was interrupted", "a was lost", "a was taken back", "b returned"],
  },

  // Streams and the outbox.
  credit: {
    promise: "a stream keeps to its credit, and a grant wakes it",
    threads: 1,
    tasks: { a: { yields: 2 } },
    script: [submit("a"), grant("a"), grant("a")],
    outcomes: ["a paused", "a returned"],
  },
  creditInterrupt: {
    promise: "an interrupt wakes a paused stream",
    threads: 1,
    interrupts: true,
    tasks: { a: { yields: 2 } },
    script: [submit("a"), cancel("a")],
    outcomes: ["a paused", "a was interrupted", "a was taken back"],
  },
  overflow: {
    promise: "records that overflow the outbox to the channel arrive in order",
    threads: 1,
    sizes: "tight",
    tasks: { a: { progress: 3 } },
    script: [submit("a")],
    outcomes: ["a returned"],
  },
  pace: {
    promise: "a task that blocks for a slow reader of its progress goes on",
    threads: 1,
    sizes: "tight",
    tasks: { a: { progress: 2, keepsPace: true } },
    script: [submit("a")],
    outcomes: ["a returned"],
  },
  budget: {
    promise: "a thread over its budget of unread results takes no task until the reader wakes it",
    threads: 1,
    tasks: { a: { heavy: true } },
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },

  // Threads that leave.
  retire: {
    promise: "a thread that times out takes no task, and ends",
    threads: 2,
    script: [submit("a"), timeOut],
    outcomes: ["a returned", "thread 0 was retired", "thread 1 was retired"],
  },
  retireAwake: {
    promise: "a thread that is retired as it looks for work takes no later task",
    threads: 2,
    awake: 2,
    script: [resize(1), submit("a")],
    outcomes: ["a returned", "thread 1 was retired"],
  },
  shutdown: {
    promise: "a pool that is shut down runs its queue, and its thread ends",
    threads: 1,
    script: [submit("a"), submit("b"), shutdown],
    outcomes: [...BOTH_RETURN, "thread 0 was retired"],
  },
  shutdownNow: {
    promise: "shutdownNow takes a queued task back or interrupts it, and the thread ends",
    threads: 1,
    interrupts: true,
    tasks: { b: { awaitsInterrupt: true } },
    script: [submit("a"), submit("b"), shutdownNow],
    outcomes: [
      "a returned",
      "a was interrupted",
      "b was interrupted",
      "b was taken back",
      "thread 0 was retired",
    ],
  },
  quota: {
    promise: "a thread that has run its quota leaves the next task to its successor",
    threads: 1,
    more: 1,
    quota: 1,
    script: [submit("a"), submit("b")],
    outcomes: [...BOTH_RETURN, "thread 0 was retired", "thread 1 was retired"],
  },
  death: {
    promise: "a thread that dies at any step loses only the task that it is running",
    threads: 1,
    more: 1,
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
    more: 1,
    tasks: { a: { awaits: "nothing" } },
    script: [submit("a"), begun("a"), resize(2), kill(0), submit("b")],
    outcomes: ["a was lost", "b returned"],
  },
  deathBeforeAnswer: {
    promise: "a job whose thread dies before the answer goes to another, with its attachments",
    threads: 0,
    size: 1,
    more: 2,
    tasks: { a: { moves: true } },
    script: [doom(0), submit("a")],
    outcomes: ["a asked", "a lost its arguments", "a returned", "a was handed over", "a was lost"],
  },
  deathAsking: {
    promise: "a queued job that asks is lost with its thread only once that has read the answer",
    threads: 1,
    more: 1,
    tasks: { b: { attaches: true } },
    script: [submit("a"), submit("b"), done("a"), doom(0)],
    outcomes: [...BOTH_RETURN, "b asked", "b was handed over", "b was lost"],
  },
  deathHanded: {
    promise: "a job that was answered ahead goes to another thread, if a dead one never claimed it",
    threads: 2,
    tasks: { a: { attaches: true } },
    script: [doom(0), submit("a")],
    outcomes: ["a returned", "a was handed over", "a was lost"],
  },
  deathAfterMove: {
    promise: "a job whose arguments have moved to a thread that dies fails, and runs nowhere else",
    threads: 1,
    more: 1,
    tasks: { a: { moves: true } },
    script: [doom(0), submit("a")],
    outcomes: ["a lost its arguments", "a returned", "a was handed over", "a was lost"],
  },

  // Broadcasts and recycling.
  pinned: {
    promise: "a thread finishes its share of a broadcast before it starts a later task",
    threads: 1,
    concurrency: 2,
    tasks: { b: { isAsync: true }, c: { follows: "b" } },
    script: [submit("a"), pin("b"), submit("c")],
    outcomes: [...ALL_RETURN, "b was handed over"],
  },
  pinnedToSpent: {
    promise: "a thread that makes its last claim still runs its share of a broadcast",
    threads: 1,
    quota: 1,
    script: [submit("a"), pin("b")],
    outcomes: [...BOTH_RETURN, "b was handed over", "thread 0 was retired"],
  },
  recycle: {
    promise: "recycling loses no task, and one that comes later runs on the new thread",
    threads: 1,
    more: 1,
    tasks: { b: { avoids: 0 } },
    script: [submit("a"), recycle, submit("b")],
    outcomes: [...BOTH_RETURN, "a was handed over", "thread 0 was retired"],
  },
  overgrown: {
    promise: "a thread that has outgrown its memory is replaced with none of its results unread",
    threads: 1,
    memory: 1e9,
    tasks: { b: { outgrows: true } },
    script: [submit("a"), submit("b")],
    outcomes: [...BOTH_RETURN, "thread 0 was retired"],
  },

  // Forks.
  stealAndJoin: {
    promise: "a fork that is stolen as it is joined runs once, and its result reaches the join",
    threads: 2,
    sizes: "posted",
    tasks: { a: { forks: "joinFork" } },
    script: [...PASS_FORK, ...LET_THEM_RACE, thiefActed],
    outcomes: [...FORK_MISSED, "f ran where it was joined", "the join got 8"],
  },
  stealAndCancel: {
    promise: "a fork that is stolen as it is cancelled never starts, or is interrupted",
    threads: 2,
    sizes: "posted",
    tasks: { a: { forks: "cancelFork" }, f: { awaitsInterrupt: true } },
    script: [...PASS_FORK, ...LET_THEM_RACE],
    outcomes: [...FORK_MISSED, "f was interrupted"],
  },
  stealAndDeath: {
    promise: "a fork whose thief dies runs where it is joined, or else fails its join",
    threads: 2,
    sizes: "posted",
    tasks: { a: { forks: "joinFork" } },
    script: [...PASS_FORK, doom(1), ...LET_THEM_RACE, thiefActed],
    outcomes: [
      ...FORK_MISSED,
      "f ran where it was joined",
      "the join got 8",
      "the join got ThreadDeathError",
    ],
  },
  stealAndKill: {
    promise: "a fork that is given back is not also run by a thief that has been given up",
    threads: 2,
    sizes: "posted",
    tasks: { a: { forks: "joinFork" } },
    script: [...PASS_FORK, kill(1), ...LET_THEM_RACE, thiefActed],
    outcomes: [...FORK_MISSED, "the join got given back"],
  },

  // A ring that comes round.
  lap: {
    promise: "a thread that the ring has lapped catches up",
    threads: 2,
    sizes: "tight",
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
    sizes: "tight",
    tasks: { a: { needs: "c" } },
    script: [submit("a"), begun("a"), submit("b"), settled("b"), submit("c")],
    outcomes: ALL_RETURN,
  },
  fullRing: {
    promise: "a task that the ring has no room for follows the others",
    threads: 1,
    sizes: "tight",
    tasks: { c: { needs: "b" } },
    script: [submit("a"), submit("b"), submit("c")],
    outcomes: ALL_RETURN,
  },
  wrap: {
    promise: "a thread that starts just before positions wrap finds its tasks",
    threads: 1,
    sizes: "tight",
    firstPosition: -1,
    script: [submit("a"), settled("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
  sign: {
    promise: "tasks are claimed as positions turn negative",
    threads: 1,
    sizes: "tight",
    firstPosition: 2 ** 31 - 1,
    script: [submit("a"), submit("b")],
    outcomes: BOTH_RETURN,
  },
};
