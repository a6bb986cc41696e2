// The pool writes each function's definition once into shared memory, where any thread can read it,
// and its id says where it lies. The table only grows. When it is full, a thread must ask for each
// definition that is not in it.

import { Buffer } from "node:buffer";
import type { Definition, Target } from "../call/target.ts";
import type { Region } from "../codec/region.ts";
import { FUNCTIONS_START_BYTE, POOL_BYTES } from "./layout.ts";

export const NOT_IN_TABLE = 0;
const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;
const FIRST_WORD = FUNCTIONS_START_BYTE / WORD_BYTES;

/** The pool's side of the table. An entry is a word of length, then the target's key in UTF-8. */
export class FunctionTable {
  /** Stands for this table on a target, which must not keep the pool's memory alive. */
  readonly #token = Symbol();
  readonly #memory: Region;
  readonly #ids = new Map<string, number>();
  #nextId = NOT_IN_TABLE + 1;

  constructor(memory: Region) {
    this.#memory = memory;
  }

  idOf(target: Target): number {
    if (target.lastTable !== this.#token) {
      target.lastId = this.#ids.get(target.key) ?? this.#add(target.key);
      target.lastTable = this.#token;
    }
    return target.lastId;
  }

  #add(key: string): number {
    const id = this.#nextId;
    const length = Buffer.byteLength(key);
    const start = (FIRST_WORD + id + 1) * WORD_BYTES;
    if (start + length > POOL_BYTES) return NOT_IN_TABLE;
    this.#memory.words[FIRST_WORD + id] = length;
    Buffer.from(this.#memory.buffer, start, length).write(key);
    this.#nextId += 1 + Math.ceil(length / WORD_BYTES);
    this.#ids.set(key, id);
    return id;
  }
}

/** The thread's side. */
export function readDefinition(memory: Region, id: number): Definition {
  const start = (FIRST_WORD + id + 1) * WORD_BYTES;
  return JSON.parse(memory.text.toString("utf8", start, start + memory.words[FIRST_WORD + id]));
}
