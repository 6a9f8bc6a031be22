import { uniqBy } from 'es-toolkit';
import { compareText } from '../base/lists.ts';
import { clip, clipMiddle } from '../base/text.ts';
import type { CiRun } from '../ci/run.ts';
import type { ReviewPlace } from '../sessions/messages.ts';
import type { Call, Session } from '../sessions/session.ts';

export type Origin = Pick<Session, 'id' | 'rootId' | 'format' | 'checkout' | 'subagent'>;

/** One thing that happened once, with no opinion of it. It is stored, so a new field must be optional. */
export type Occurrence = CallOccurrence | MessageOccurrence | CiOccurrence;

type Place = {
  /** Names it among those of one repository. Copied history has the same key. */
  key: string;
  /** `rootId` is the same for all sessions that are not independent. */
  session: Origin;
  line: number;
  at?: string;
  /** Text that stands at `line`. */
  quote: string;
  /** Whose words the quote holds. */
  speaker: 'person' | 'agent' | 'tool';
};

/** What an agent did in one call, and what came of it. */
export type Deed = Pick<Call, 'line' | 'kind' | 'tool'> & {
  /** The command, or the tool's name with its paths and short arguments. */
  text: string;
  folder: string;
  /** Also `failed` where a pipe hid the exit code, and `unknown` if it only went to the background. */
  outcome: Call['outcome'];
  output: string;
};

export type CallOccurrence = Place & { kind: 'call'; call: Deed; ms: number; next: Deed[] };

/** Something that a person said. In the story of one session, also something that the agent said. */
export type MessageOccurrence = Place & {
  kind: 'message';
  /** The agent's last calls, and its last words, since the person's message before this one. */
  before: Deed[];
  reply?: { line: number; text: string };
  next: Deed[];
  review?: ReviewPlace;
  /** It was found by checking every message of its session, and not only cited as an example. */
  isLabelled?: boolean;
};

export type CiOccurrence = Place & { kind: 'ci'; ci: CiEvidence };

/** What joins a CI failure to the session before it and the fix after it. */
export type CiEvidence = Pick<CiRun, 'workflow' | 'url' | 'pullRequestUrl' | 'fix'> & {
  failure: CiRun['failures'][number];
  /** The same commit passed on a second try. */
  isFlaky: boolean;
  /** Absent if no session of this change was uploaded. */
  agent?: { ranCheck: boolean; claimedSuccess: boolean };
};

/** Text that stands at a line of a session. Code makes these, never the model. */
export type Citation = Pick<Place, 'line' | 'quote' | 'speaker'> & {
  session: string;
  /** The failing command and its error, if it is of a failure. Nothing else is quoted in public. */
  failure?: string;
};

export function originOf({ id, rootId, format, checkout, subagent }: Origin): Origin {
  return { id, rootId, format, checkout, subagent };
}

export function wentWrong({ outcome }: Deed): boolean {
  return outcome !== 'ok' && outcome !== 'unknown';
}

export function isFailure(it: Occurrence): it is CallOccurrence | CiOccurrence {
  return it.kind === 'ci' || (it.kind === 'call' && wentWrong(it.call));
}

/** Some agents record no exit code. Then a result with no error in it is all that shows a success. */
export function wentWell({ outcome, output }: Deed): boolean {
  return outcome === 'ok' || (outcome === 'unknown' && output !== '');
}

export function callsAmong(occurrences: Occurrence[]): CallOccurrence[] {
  return occurrences.filter((it) => it.kind === 'call');
}

export function ciEvidenceIn(occurrences: Occurrence[]): CiEvidence[] {
  return occurrences.flatMap((it) => (it.kind === 'ci' ? it.ci : []));
}

export function reviewOf(occurrence: Occurrence): ReviewPlace | undefined {
  return occurrence.kind === 'message' ? occurrence.review : undefined;
}

/** What the sources of some occurrences are called. */
export function sourceNoun(some: Occurrence[]): 'change' | 'session' | 'pull request' | 'source' {
  if (some.some(reviewOf)) return some.every(reviewOf) ? 'pull request' : 'source';
  return some[0]?.kind === 'ci' ? 'change' : 'session';
}

/** How many independent sessions, changes or pull requests some occurrences come from. */
export function countSources(occurrences: Pick<Occurrence, 'session'>[]): number {
  return new Set(occurrences.map(({ session }) => session.rootId)).size;
}

export function countSourcesSince(occurrences: Occurrence[], time: string): number {
  return countSources(occurrences.filter(({ at = '' }) => Date.parse(at) > Date.parse(time)));
}

/** Each once, oldest first. */
export function inOrderOfTime<T extends Occurrence>(occurrences: T[]): T[] {
  const sorted = occurrences.toSorted(
    (a, b) =>
      compareText(a.at ?? '', b.at ?? '') ||
      compareText(a.session.id, b.session.id) ||
      a.line - b.line,
  );
  return uniqBy(sorted, ({ key }) => key);
}

/** As the store keeps it: with enough of each text to count it and to tell what happened. */
export function inBrief<T extends Occurrence>(occurrence: T): T {
  const short = (it: Deed): Deed => ({ ...it, text: clipMiddle(it.text, 300), output: '' });
  const it: Occurrence = occurrence;
  if (it.kind === 'ci') return occurrence;
  const brief = { ...occurrence, quote: clip(it.quote, 300), next: it.next.map(short) };
  if (it.kind === 'call')
    return { ...brief, call: { ...short(it.call), output: clipMiddle(it.call.output, 600) } };
  const reply = it.reply && { ...it.reply, text: clip(it.reply.text, 300) };
  return { ...brief, reply, before: it.before.slice(-1).map(short) };
}
