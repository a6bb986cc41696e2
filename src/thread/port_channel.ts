import { type MessagePort, receiveMessageOnPort, type Transferable } from "node:worker_threads";
import type { Channel } from "./thread.ts";

/** Makes a {@linkcode Channel} of a port that nobody listens to. */
export function portChannel(port: MessagePort): Channel {
  return {
    post: (message, transfer) => port.postMessage(message, transfer as Transferable[]),
    receive: () => receiveMessageOnPort(port)?.message,
  };
}
