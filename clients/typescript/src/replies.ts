// Picks the reply to one input out of a transcript that others write to as well.

import type { Message, Turn } from "./models.js";

export interface Reply {
  /** The input's id. */
  messageId: string;
  /** The Turn that took it. `error` says why it failed, and `waitingOn` why it paused. */
  turn: Turn;
  status: Turn["status"];
  /** The answer, without what Junior said on the way to it. Empty if there is none. */
  text: string;
  /** All that the assistant wrote in that Turn once it had read the input, oldest first. */
  messages: Message[];
}

/** By `endedAt`, which also holds for a status that this client does not know. */
export function hasStopped(turn: Turn, throughPauses: boolean): boolean {
  return turn.endedAt !== undefined || (turn.status === "paused" && !throughPauses);
}

/** An input's `repliedAt` is the `createdAt` of the first reply to read it. */
export function replyOf(turn: Turn, [own, ...later]: [Message, ...Message[]]): Reply {
  const ofTurn = later.filter((message) => message.turnId === turn.turnId);
  const written = ofTurn.filter((message) => message.role === "assistant");
  const first = written.findIndex((reply) => reply.createdAt === own.repliedAt);
  const messages = first < 0 ? [] : written.slice(first);
  // What was said last before a later input steered the Turn may be this input's whole answer, so it stays.
  const steeredAt = new Set(ofTurn.map((message) => message.repliedAt));
  const answers = messages.filter((_, index) => {
    const following = messages[index + 1];
    return !following || steeredAt.has(following.createdAt);
  });
  const text = answers.map((reply) => reply.text).join("\n\n");
  return { messageId: own.messageId, turn, status: turn.status, text, messages };
}
