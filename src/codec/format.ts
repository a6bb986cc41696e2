// The byte format. Stored jobs depend on version 1 of it: add tags, and never renumber one.
//
// A message is little-endian 32-bit words, padded to 8 bytes:
//
//   the value | the contents of each LATER container, in order | pieces of text | memory blocks
//
// An odd word is a 31-bit integer. An even word is a head: a tag in its low byte and a count in
// the rest. A count of LONG_COUNT says that the real one is in the next word. Objects are numbered
// in the order of their heads, and REFERENCE names one by that number.

export const COUNT_SHIFT = 8;
export const TAG_MASK = 0xff;
export const LONG_COUNT = 0xffffff;

export const UNDEFINED = 2;
export const NULL = 4;
export const FALSE = 6;
export const TRUE = 8;
/** Two words follow. */
export const FLOAT = 10;
/** A string of hexadecimal digits follows. The count is 1 if it is negative. */
export const BIGINT = 12;
/** `count` characters of one byte follow, padded to a word. */
export const LATIN1 = 14;
/** `count` code units of two bytes follow, padded to a word. */
export const UTF16 = 16;
/** A word that means nothing. It puts what follows on a multiple of 8 bytes. */
export const PADDING = 18;
/** An ARRAY that holds nothing but numbers. */
export const NUMBERS = 20;
export const REFERENCE = 22;
/** The attachment whose index is `count`. It has no object number. */
export const ATTACHED = 24;
/** In place of a property that a getter deleted while its object was being read. */
export const ABSENT = 26;
/** `count` pairs of key and value follow. */
export const OBJECT = 28;
/** A hash, `count` words that spell the keys, and one value for each key follow. */
export const NEW_SHAPE = 30;
/** One value follows for each key of this message's NEW_SHAPE number `count`. */
export const SAME_SHAPE = 32;
/** `count` values follow. */
export const ARRAY = 34;
/** An array with holes or named properties: its length, then `count` pairs of key and value. */
export const KEYED_ARRAY = 36;
/** `count` pairs of key and value follow. */
export const MAP = 38;
/** `count` values follow. */
export const SET = 40;
/** Class label (see error_names.ts), name, message and FIELDS (or LATER) follow. `count` indexes ERROR_CLASSES. */
export const ERROR = 42;
/** A word with the number of fields follows, then for each: is it enumerable, key, value. */
export const FIELDS = 44;
/** A container whose contents come after the value. `count` is OBJECT, ARRAY, MAP, SET or FIELDS. */
export const LATER = 46;
/** Its time follows. */
export const DATE = 48;
/** Its source and flags follow. */
export const REGEXP = 50;
/** Its primitive follows. */
export const BOXED = 52;
/** A place follows: the offset in words of a memory block, or `~index` of an attachment. */
export const BUFFER = 54;
/** A place, a byte offset and a length follow, the last two as FLOAT. `count` indexes VIEWS. */
export const VIEW = 56;

// Version 1 lacks the tags below, so they are never in a portable message.
/** An ARRAY of `count` numbers of two words each, which start on a multiple of 8 bytes. */
export const FLOATS = 58;
/** A bigint of two words follows. */
export const INT64 = 60;
/** The offset in words of a string follows, and then a JOINED, which is the first to be cut from it. */
export const PIECE = 62;
/** The next `count` characters of the last PIECE. */
export const JOINED = 64;
/** An object of primitives: `count` bytes follow, from the runtime's serializer, padded to a word. */
export const SERIALIZED = 66;

/** The callback whose index is `count`. It has no object number. */
export const CALLBACK = 68;

// A portable message has these only if it holds an instance of a registered class. Classes are numbered
// as they are met, and `count` is the number. A new one's name follows.
/** An object follows, which is the instance's fields and has its object number. */
export const INSTANCE = 70;
/** What the class's `pack` gave follows. No LATER container is in it. */
export const PACKED = 72;

/** The head of a list of one argument. */
export const ONE_ARGUMENT = ARRAY | 1 << COUNT_SHIFT;

/** Text of this size or more starts on a multiple of 8 bytes, and is padded to one. */
export const LONG_DATA_BYTES = 512;
/** A memory block is its byte length, its greatest length or FIXED_LENGTH, and its bytes. */
export const BLOCK_HEAD_WORDS = 2;
export const FIXED_LENGTH = -1;
/** The length of a view that grows and shrinks with its buffer. */
export const TRACKS_LENGTH = -1;

export const VIEWS: readonly string[] = [
  "Uint8Array",
  "Buffer",
  "DataView",
  "Int8Array",
  "Uint8ClampedArray",
  "Int16Array",
  "Uint16Array",
  "Int32Array",
  "Uint32Array",
  "Float16Array",
  "Float32Array",
  "Float64Array",
  "BigInt64Array",
  "BigUint64Array",
];
export const BYTES_VIEW = 0;
export const BUFFER_VIEW = 1;
export const DATA_VIEW = 2;

export const ERROR_CLASSES: readonly string[] = [
  "Error",
  "EvalError",
  "RangeError",
  "ReferenceError",
  "SyntaxError",
  "TypeError",
  "URIError",
  "AggregateError",
  "SuppressedError",
  "DOMException",
];

/** Containers nested deeper than this are written LATER, so neither side runs out of stack. */
export const MAX_RECURSION = 200;
/** Within packed data, which must be whole when it is unpacked, they are refused from here on. */
export const MAX_PACKED_RECURSION = 3 * MAX_RECURSION;
/** How deep a value may nest. It stops getters that make new objects for ever. */
export const MAX_DEPTH = 100_000;
/** The most objects in one message. V8's sets, which find shared references, hold 2 ** 24. */
export const MAX_OBJECTS = 16_000_000;
/** The most bytes in one message. Attachments do not count. */
export const MAX_MESSAGE_BYTES = 2_000_000_000;
/** A buffer of this size or more travels as an attachment, where that is allowed. */
export const ATTACH_BYTES = 512 * 1024;
/** So does a buffer or string of this length, unless the message would still fit shared memory. */
export const MAY_ATTACH_LENGTH = 192 * 1024;
/** A transferred buffer up to this size is copied into the message, which is quicker than a port. */
export const COPIED_TRANSFER_BYTES = 64 * 1024;
/** The largest message that crosses through shared memory. */
export const LARGEST_BLOCK_BYTES = 2 * 1024 * 1024;
