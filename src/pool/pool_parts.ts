import type { Job } from "../future/job.ts";
import type { PoolSide } from "../transport/pool_side.ts";
import type { Sender } from "../transport/sender.ts";
import type { Effects } from "./effects.ts";
import type { Hooks } from "./hooks.ts";
import type { Ledger } from "./ledger.ts";
import type { Lifecycle } from "./lifecycle.ts";
import type { PoolSettings } from "./pool_settings.ts";

/** The parts of a pool that all the others stand on. */
export interface PoolParts {
  readonly settings: PoolSettings;
  readonly lifecycle: Lifecycle;
  readonly ledger: Ledger;
  readonly effects: Effects;
  readonly hooks: Hooks;
  readonly side: PoolSide<Job>;
  readonly sender: Sender<Job>;
}
