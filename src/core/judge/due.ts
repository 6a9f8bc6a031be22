import { DAY_MS, HOUR_MS } from '../base/time.ts';
import type { Counted, Ledger } from '../ledger/entry.ts';
import { hashOf } from '../ledger/identity.ts';
import { isSettled, keysFor } from '../ledger/ledger.ts';
import { countSources } from '../record/occurrence.ts';
import type { Recurring } from '../record/recurring.ts';
import { isRoutine } from './counts.ts';
import { type Asking, type Grounds, harnessHash, hasEnoughEvidence } from './grounds.ts';
import { basisOfSurvey, surveyRequests } from './survey.ts';

// When the model is worth paying. An upload alone is no reason.

const FEWEST_MESSAGES = 10;

/** Whether there is news enough for a survey. A flood of messages pays for one each time that they double. */
export function isSurveyDue(
  grounds: Grounds,
  ledger: Ledger,
  counts: Recurring[],
  asking: Asking,
): boolean {
  const { surveyed, failure } = ledger;
  if (asking.isAsked) {
    const { requests } = surveyRequests(grounds, counts, asking.remark);
    return Boolean(failure) || basisOfSurvey(requests, asking) !== surveyed?.basis;
  }
  const { messages } = grounds.record;
  const { threshold } = grounds.harness.settings;
  const unread = messages.filter(({ session, line }) => line > (surveyed?.readTo[session.id] ?? 0));
  const hasCrossed = counts.some(
    ({ pattern, occurrences }) =>
      countSources(occurrences) >= threshold &&
      (surveyed?.counts[hashOf(pattern)] ?? 0) < threshold &&
      !isRoutine(occurrences),
  );
  if (!surveyed) return countSources(unread) >= threshold || hasCrossed;
  const age = Number(asking.now) - Date.parse(surveyed.at);
  // A request that was refused would most likely be refused again.
  if (failure && !failure.isTemporary && age < DAY_MS) return false;
  return (
    unread.length >= Math.max(messages.length - unread.length, FEWEST_MESSAGES) ||
    (age >= DAY_MS && unread.length >= threshold) ||
    (age >= HOUR_MS && hasCrossed)
  );
}

/** The candidates that the editor sees: those with enough evidence, that people have not settled. */
export function openCandidates(all: Counted[], grounds: Grounds): Counted[] {
  const { decisions = [], harness, isWanted } = grounds;
  return all.filter((it) => {
    if (it.occurrences.length === 0) return false;
    if (isWanted?.(it.id)) return true;
    if (it.by === 'count' || !hasEnoughEvidence(it, grounds)) return false;
    return !isSettled(
      { ...it, keys: keysFor(it, all, decisions) },
      decisions,
      harness.settings.threshold,
    );
  });
}

/** Whether a candidate is new to the editor, or the instructions have changed, or its evidence has doubled. */
export function isEditorDue(all: Counted[], grounds: Grounds, { objections }: Asking): boolean {
  const harness = harnessHash(grounds.harness);
  return openCandidates(all, grounds).some(
    ({ id, ruling, occurrences }) =>
      objections?.has(id) ||
      ruling?.harness !== harness ||
      countSources(occurrences) >= 2 * ruling.sources ||
      (grounds.isWanted?.(id) && !ruling.wasWanted && !ruling.draft),
  );
}
