// A subtask gets copies even where it was forked, so that its outcome never depends on where it ran.

import { isSharedArrayBuffer } from "node:util/types";
import { encode, encodeArguments, encodeThrown } from "../codec/encode.ts";
import { unpack } from "./payload.ts";

export function isPrimitive(value: unknown): boolean {
  return typeof value === "number" || typeof value === "string" || typeof value === "boolean" ||
    value === undefined || value === null || typeof value === "bigint";
}

function needsNoCopy(value: unknown): boolean {
  return isPrimitive(value) ||
    isSharedArrayBuffer(ArrayBuffer.isView(value) ? value.buffer : value);
}

export function copyArguments(args: unknown[], name: string): unknown[] {
  for (let index = 0; index < args.length; index++) {
    if (!needsNoCopy(args[index])) {
      return unpack(encodeArguments(args, name)) as unknown[];
    }
  }
  return args;
}

export function copyResult(value: unknown, name: string): unknown {
  return needsNoCopy(value) ? value : unpack(encode(value, "the result", name));
}

export function copyThrown(error: unknown): unknown {
  // After an overflow, there may be no stack on which to copy it whole.
  const isOverflow = error instanceof RangeError && error.message.startsWith("Maximum call stack");
  return isOverflow ? error : unpack(encodeThrown(error));
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}
