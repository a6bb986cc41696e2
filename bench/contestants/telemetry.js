import { context } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { TracerProvider } from "@opentelemetry/sdk-trace";
import { instrument } from "@threadpool/executor/otel";

// Without a reader the SDK would record nothing.
class IdleReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Instruments a pool with the real SDK. Every span and measurement is recorded, and none exported. */
export function observe(pool) {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  instrument(pool, {
    meter: new MeterProvider({ readers: [new IdleReader()] }).getMeter("bench"),
    tracer: new TracerProvider().getTracer("bench"),
  });
  return pool;
}
