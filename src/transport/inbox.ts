import type { OnReply } from "../call/callback_stubs.ts";
import { encodeThrown, type Packet } from "../codec/encode.ts";
import type { Region } from "../codec/region.ts";
import type { Channel } from "../thread/thread.ts";
import type { Claim } from "./claim.ts";
import { MESSAGES_POSTED, RING_SLOTS } from "./layout.ts";
import { type Answer, MAY_START, type Message, type QuestionId } from "./messages.ts";
import { receiveOrMark, Undecodable } from "./outbox.ts";
import { ReplyReader } from "./replies.ts";
import type { KeptBuffers } from "./shared_buffers.ts";
import { readyState, Slot } from "./slot.ts";

/**
 * A thread's end of the messages from its pool. It passes on replies as they come, and holds each
 * answer to "May I start?" until the thread is free to act on it.
 */
export class Inbox {
  /** The claims that are preparing or have asked something, by slot. */
  readonly waiting: Map<number, Claim> = new Map();
  readonly #memory: Region;
  readonly #channel: Channel;
  readonly #buffers: KeptBuffers;
  readonly #onUnreadable: (number: number, error: Packet) => void;
  #answers: Answer[] = [];
  #received = 0;
  /** Unset until a running task has asked something. */
  #replies: ReplyReader | undefined;
  /** The message that may be the attachments of the next. */
  #attached: unknown[] | Undecodable | undefined;

  constructor(
    memory: Region,
    channel: Channel,
    buffers: KeptBuffers,
    onUnreadable: (number: number, error: Packet) => void,
  ) {
    this.#memory = memory;
    this.#channel = channel;
    this.#buffers = buffers;
    this.#onUnreadable = onUnreadable;
  }

  /** Whether `answerNext` would do anything. */
  get hasAnswer(): boolean {
    return this.#answers.length > 0 && this.#answers.some((answer) => this.#askerOf(answer));
  }

  /** How many claims wait for an answer. */
  get askers(): number {
    let count = 0;
    for (const { questions } of this.waiting.values()) if (questions?.size) count++;
    return count;
  }

  get hasPreparing(): boolean {
    for (const { isPreparing } of this.waiting.values()) if (isPreparing) return true;
    return false;
  }

  /** Takes in the messages that have been posted, and drops the answers that nobody will want. */
  receive(): void {
    const posted = Atomics.load(this.#memory.words, MESSAGES_POSTED);
    while (this.#received !== posted) {
      this.#received = this.#received + 1 | 0;
      const message = receiveOrMark<Message>(this.#channel);
      const attached = this.#attached;
      this.#attached = undefined;
      if (message instanceof Undecodable) {
        this.#attached = message;
        this.#onUnreadable(this.#received, encodeThrown(message.error));
      } else if (Array.isArray(message)) this.#attached = message;
      else if ("buffers" in message) this.#buffers.keep(message);
      else if ("value" in message) this.#answers.push(message);
      else this.#replies!.readPosted(message, message.hasAttachments ? attached : undefined);
    }
    this.#replies?.readCells();
    for (const { slot, ticket, isPermitted } of this.waiting.values()) {
      if (isPermitted) {
        this.#answers.push({ slot: slot.number, ticket, number: MAY_START, value: {} });
      }
    }
    if (this.#answers.length > 0) this.#answers = this.#answers.filter(this.#isWanted);
  }

  /** Notes who waits for the answer to a question. False if it has come already. */
  expect(claim: Claim, number: number, onAnswer: OnReply): boolean {
    (claim.questions ??= new Map()).set(number, onAnswer);
    this.waiting.set(claim.slot.number, claim);
    if (number === MAY_START) {
      return !this.#answers.some((answer) => this.#askerOf(answer) === onAnswer);
    }
    this.#replies ??= new ReplyReader(
      this.#memory,
      (to, value) => this.#tell(to, to.failed, value),
    );
    return true;
  }

  /** Passes on the oldest answer that somebody waits for, and returns whether there was one. */
  answerNext(): boolean {
    for (let index = 0; index < this.#answers.length; index++) {
      const answer = this.#answers[index];
      if (this.#askerOf(answer) === undefined) continue;
      this.#answers.splice(index, 1);
      this.#tell(answer, false, answer.value);
      return true;
    }
    return false;
  }

  #tell(question: QuestionId, failed: boolean, value: unknown): void {
    const onAnswer = this.#askerOf(question);
    if (onAnswer === undefined) return;
    this.waiting.get(question.slot)!.questions!.delete(question.number);
    onAnswer(failed, value);
  }

  #askerOf({ slot, ticket, number }: QuestionId): OnReply | undefined {
    const claim = this.waiting.get(slot);
    return claim?.ticket === ticket ? claim.questions?.get(number) : undefined;
  }

  /** An answer may come before its task is claimed, if that is in one of the thread's own slots. */
  readonly #isWanted = (answer: Answer): boolean =>
    this.#askerOf(answer) !== undefined ||
    answer.slot >= RING_SLOTS &&
      new Slot(this.#memory, answer.slot).isIn(readyState(answer.ticket));
}
