import { currentTask, taskModule } from "@threadpool/executor";

export const self = taskModule<{ threadName: typeof threadName }>(import.meta.url);

export function threadName(): string {
  return currentTask().threadName;
}
