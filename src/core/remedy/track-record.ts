import { uniqueBy } from '../base/lists.ts';
import type { Finding } from '../findings/finding.ts';
import type { Session } from '../sessions/session.ts';
import { type Step, stepsOf } from '../sessions/steps.ts';
import { isProbe } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';

const SUCCESSES_TO_BE_GONE = 3;

export type TrackRecord = {
  successes: number;
  /** It has done nothing but work since the newest finding, on several days. */
  isGone: boolean;
};

/** The case against a rule: how often what it warns of worked. Every such command holds `word`. */
export function trackRecord(
  word: string,
  isMeant: (segment: Segment, step: Step) => boolean,
  findings: Finding[],
  sessions: Session[],
): TrackRecord {
  const matching = sessions.flatMap(stepsOf).filter(
    (step) =>
      !step.hasFailed &&
      step.call.outcome === 'ok' &&
      // This spares parsing the commands that cannot match.
      step.call.command?.includes(word) &&
      // After a pipe, a failure whose wording is unknown looks like a success.
      !findings.some(({ quote }) => step.call.output?.includes(quote)) &&
      step.segments.some((it) => !isProbe(it) && isMeant(it, step)),
  );
  const worked = uniqueBy(matching, ({ call }) => `${call.id} ${call.at}`);
  const newest = findings.at(-1)?.at;
  const since = worked.filter(({ call }) => newest && call.at && call.at > newest);
  const days = uniqueBy(since, ({ call }) => call.at?.slice(0, 10));
  return {
    successes: worked.length,
    isGone: days.length > 1 && since.length >= SUCCESSES_TO_BE_GONE,
  };
}
