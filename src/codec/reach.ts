/**
 * How far a message must be able to go.
 *
 * - "thread": anywhere in this process. It may have attachments.
 * - "process": to another process of the same runtime. It is bytes alone.
 * - "portable": to any runtime, at any later time. It keeps to version 1 of the format.
 */
export type Reach = "thread" | "process" | "portable";
