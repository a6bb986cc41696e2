// The names of the options, kept together so that an error can say where a stray one belongs.

export const SUBMIT_OPTIONS: readonly string[] = [
  "priority",
  "signal",
  "timeout",
  "queueTimeout",
  "transfer",
  "onProgress",
];
export const MAP_OPTIONS: readonly string[] = [...SUBMIT_OPTIONS, "ordered", "concurrency"];
export const RANGE_OPTIONS: readonly string[] = [...MAP_OPTIONS, "grain"];
export const STREAM_OPTIONS: readonly string[] = [...SUBMIT_OPTIONS, "highWaterMark"];
export const BROADCAST_OPTIONS: readonly string[] = ["keep", "signal", "timeout"];
export const SCHEDULE_OPTIONS: readonly string[] = [
  ...SUBMIT_OPTIONS,
  "continueOnError",
  "skipMissed",
];

export const RECONFIGURE_OPTIONS: readonly string[] = [
  "corePoolSize",
  "maximumPoolSize",
  "keepAliveTime",
  "allowCoreThreadTimeOut",
  "rejectedExecutionHandler",
  "queueCapacity",
];
export const POOL_OPTIONS: readonly string[] = [
  "name",
  ...RECONFIGURE_OPTIONS,
  "workQueue",
  "growth",
  "threadFactory",
  "uncaughtExceptionHandler",
  "interruptGrace",
  "threadSetup",
  "threadTeardown",
  "maxTasksPerThread",
  "maxThreadMemory",
  "concurrencyPerThread",
  "allowSpareThread",
  "timing",
  "context",
];
export const SCHEDULED_POOL_OPTIONS: readonly string[] = [
  ...POOL_OPTIONS.filter((name) => !["workQueue", "queueCapacity", "growth"].includes(name)),
  "executeExistingDelayedTasksAfterShutdown",
  "continueExistingPeriodicTasksAfterShutdown",
];

export const KEYED_POOL_OPTIONS: readonly string[] = POOL_OPTIONS.filter((name) =>
  !["corePoolSize", "maximumPoolSize", "workQueue", "growth"].includes(name)
);

/** Those of any runtime's thread factory. */
const THREAD_OPTIONS = [
  "workerUrl",
  "resourceLimits",
  "env",
  "argv",
  "execArgv",
  "trackUnmanagedFds",
  "smol",
  "preload",
  "deno",
];

/** Who takes each option, and how. The first that has a name is its home. */
const HOMES: readonly [names: readonly string[], owner: string, call: string][] = [
  [SUBMIT_OPTIONS, "a task", "submit(task, { % })"],
  [MAP_OPTIONS, "map()", "map(items, toTask, { % })"],
  [RANGE_OPTIONS, "mapRange()", "mapRange(length, toTask, { % })"],
  [STREAM_OPTIONS, "stream()", "stream(task, { % })"],
  [["key"], "a keyed pool's task", "Executors.newKeyedThreadPool(4).submit(task, { % })"],
  [BROADCAST_OPTIONS, "broadcast()", "broadcast(task, { % })"],
  [SCHEDULE_OPTIONS, "a periodic task", "scheduleAtFixedRate(task, delay, period, { % })"],
  [POOL_OPTIONS, "a new ThreadPoolExecutor", "new ThreadPoolExecutor({ % })"],
  [SCHEDULED_POOL_OPTIONS, "a new scheduled pool", "new ScheduledThreadPoolExecutor({ % })"],
  [
    THREAD_OPTIONS,
    "a thread factory",
    "new ThreadPoolExecutor({ threadFactory: Executors.defaultThreadFactory({ % }) })",
  ],
];

/** What piscina, tinypool, workerpool and Java call options that have another name here. */
const RENAMED: Readonly<Record<string, string>> = {
  minThreads: "corePoolSize",
  minWorkers: "corePoolSize",
  maxThreads: "maximumPoolSize",
  maxWorkers: "maximumPoolSize",
  maxPoolSize: "maximumPoolSize",
  idleTimeout: "keepAliveTime",
  maxQueue: "queueCapacity",
  maxQueueSize: "queueCapacity",
  taskQueue: "workQueue",
  queueStrategy: "workQueue",
  handler: "rejectedExecutionHandler",
  concurrentTasksPerWorker: "concurrencyPerThread",
  teardown: "threadTeardown",
  abortListenerTimeout: "interruptGrace",
  maxMemoryLimitBeforeRecycle: "maxThreadMemory",
  recordTiming: "timing",
  transferList: "transfer",
};

const BY_MODULE = "a task names its own module and function, as in submit(taskModule(url).fib(40))";

/** Their options whose job is done in another way here. */
const REPLACED: Readonly<Record<string, string>> = {
  filename: BY_MODULE,
  workerData: "pass the data as arguments of the pool's threadSetup task",
  workerThreadOpts: "give the pool a threadFactory of Executors.defaultThreadFactory({ … })",
  isolateWorkers: "give the pool a maxTasksPerThread of 1",
  closeTimeout: "pass it when you close the pool, as in close({ timeout })",
};

/** Says what to do about an option that is not among the `known`, if it is one from elsewhere. */
export function adviceOnOption(key: string, known: readonly string[]): string | undefined {
  if (Object.hasOwn(REPLACED, key)) return REPLACED[key];
  // Beside a task's options, this is piscina's name of an export and not a pool's name.
  if (key === "name" && known.includes("transfer")) return BY_MODULE;
  const name = Object.hasOwn(RENAMED, key) ? RENAMED[key] : key;
  if (known.includes(name)) return `here it is called ${name}`;
  const home = HOMES.find(([names]) => names.includes(name));
  if (home === undefined) return undefined;
  const [, owner, call] = home;
  const renaming = name === key ? "" : `here it is called ${name}, and `;
  return `${renaming}it belongs to ${owner}, as in ${call.replace("%", name)}`;
}
