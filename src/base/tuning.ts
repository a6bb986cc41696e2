/** The least sizes of a string and of a buffer. */
export interface PostedSizes {
  characters: number;
  bytes: number;
}

export interface Serializer {
  serialize(value: unknown): Uint8Array;
  deserialize(bytes: Uint8Array): object;
}

/** Choices that change speed and memory, never meaning. thread/tune.ts fits them to the runtime. */
export interface Tuning {
  /** Whether text is written with `Buffer#write`. The other way gives the same bytes. */
  usesBufferWrite: boolean;
  /**
   * What takes a port in place of shared memory. An argument that does must wait to be asked for.
   * A result has one known reader, so it need not.
   */
  readonly postedArgument: PostedSizes;
  readonly postedResult: PostedSizes;
  /** The runtime's own serializer, where it is quicker than the codec with many keys. */
  serializer: Serializer | undefined;
  /** From this length on, listing an array's keys costs more than having it inspected. */
  inspectedLength: number;
  /** Whether shared memory starts small and grows, or has its full size from the start. */
  growsMemory: boolean;
}

export const tuning: Tuning = {
  usesBufferWrite: true,
  postedArgument: { characters: Infinity, bytes: Infinity },
  // The copy that is moved is the only one. Through shared memory there are two ("bytes-out").
  postedResult: { characters: Infinity, bytes: 64 * 1024 },
  serializer: undefined,
  inspectedLength: 100,
  growsMemory: false,
};
