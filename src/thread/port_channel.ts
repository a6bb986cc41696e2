import { type MessagePort, receiveMessageOnPort, type Transferable } from "node:worker_threads";
import type { Channel } from "./thread.ts";

/** Makes a {@linkcode Channel} of a port that nobody listens to. */
export function portChannel(port: MessagePort): Channel {
  return {
    post: (message, transfer) => port.postMessage(message, transfer as Transferable[]),
    receive: () => receiveMessageOnPort(port)?.message,
  };
}

/** Closes a channel's port. Deno 2.9 never frees the buffers of a message that nobody took. */
export function closeChannel(port: MessagePort): void {
  for (;;) {
    try {
      if (receiveMessageOnPort(port) === undefined) return port.close();
    } catch {
      // A message that cannot be read is gone all the same.
    }
  }
}
