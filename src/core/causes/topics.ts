import { clip } from '../base/text.ts';
import type { Finding } from '../findings/finding.ts';
import type { Member } from '../sessions/families.ts';
import { keyAt, type Message } from '../sessions/messages.ts';

/** One weakness as the model sees it: messages, groups of failures, or both. It is stored. */
export type Topic = {
  /** The cause that its messages get. */
  cause: string;
  title: string;
  /** The other causes that are the same mistake. */
  causes: string[];
  marks: Mark[];
  /** For each session, the last line up to which every message was checked against this topic. */
  labelledTo: Record<string, number>;
};

/** Where a message stands. It holds no text, so a person's words go when their session does. */
export type Mark = Pick<Finding, 'session' | 'line' | 'at'> & { isLabelled: boolean };

/** The findings for the topics' messages, as far as their sessions are among `origins`. */
export function messageFindings(
  topics: Topic[],
  messages: Message[],
  origins: Member[],
): Finding[] {
  const texts = new Map(messages.map((it) => [keyAt(it), it.text]));
  const ids = new Set(origins.map(({ id }) => id));
  return topics.flatMap(({ cause, title, marks }) =>
    marks
      .filter(({ session }) => ids.has(session.id))
      .map((mark) => ({
        ...mark,
        foundBy: 'message',
        cause,
        description: title,
        severity: 'moderate',
        quote: clip(texts.get(keyAt(mark)) ?? '(no longer at hand)', 300),
        speaker: 'person',
        cost: { calls: 0, ms: 0, interventions: 1 },
      })),
  );
}

/** Whether every message of some sessions has been checked against a topic. */
export function hasLabelled({ labelledTo }: Topic, messages: Message[]): boolean {
  return messages.every(({ session, line }) => line <= (labelledTo[session.id] ?? 0));
}
