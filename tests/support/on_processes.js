// `npm run test:processes` preloads this, so that every pool with the default factory has child processes.
import { BunThreadFactory, DenoThreadFactory, NodeThreadFactory } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";

// The children must not preload it in their turn.
const processes = new ChildProcessFactory({ execArgv: [] });

for (const { prototype } of [NodeThreadFactory, DenoThreadFactory, BunThreadFactory]) {
  prototype.startsProcesses = true;
  prototype.newThread = (request) => processes.newThread(request);
}
