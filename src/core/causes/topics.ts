import { clip } from '../base/text.ts';
import { type Finding, originOf } from '../findings/finding.ts';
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
  const byKey = new Map(messages.map((it) => [keyAt(it), it]));
  const ids = new Set(origins.map(({ id }) => id));
  return topics.flatMap(({ cause, title, marks }) =>
    marks.flatMap((mark) => {
      const message = byKey.get(keyAt(mark));
      // A review comment counts only while it stands on GitHub as the model read it.
      if (!message?.review && !ids.has(mark.session.id)) return [];
      return {
        ...mark,
        // The session that wrote a pull request may have arrived since.
        ...(message?.review && { review: message.review, session: originOf(message.session) }),
        foundBy: 'message',
        cause,
        description: title,
        severity: 'moderate',
        quote: clip(message?.text ?? '(no longer at hand)', 300),
        speaker: 'person',
        cost: { calls: 0, ms: 0, interventions: 1 },
      };
    }),
  );
}

/** Whether every message of some sessions has been checked against a topic. */
export function hasLabelled({ labelledTo }: Topic, messages: Message[]): boolean {
  return messages.every(({ session, line }) => line <= (labelledTo[session.id] ?? 0));
}
