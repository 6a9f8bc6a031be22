import { plural, shortHash } from '../base/text.ts';
import type { Passed, Reader } from '../door.ts';
import type { Harness } from '../harness/harness.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import type { Counted } from '../ledger/ledger.ts';
import type { Decision, Identity, NoChange, RecordAndHarness } from '../ledger/weakness.ts';
import { wait } from '../ledger/weakness.ts';
import type { Model } from '../model.ts';
import { countSources } from '../record/occurrence.ts';
import { sessionsDoingRight } from '../signs.ts';

/** What a repository's weaknesses are judged against. */
export type Grounds = RecordAndHarness & {
  /** Oldest first. */
  decisions?: Decision[];
  /** Weaknesses to count beside the ledger's, such as those of an earlier retrospective. */
  remembered?: Identity[];
  /** Whether a person has asked for a weakness's change, which then needs no more evidence. */
  isWanted?: (id: string) => boolean;
  /** Who reads the weaknesses. By default, the person at the terminal. */
  to?: Reader;
  /** The record is one session that a person asks about, so twice in it is enough. */
  isOneSession?: boolean;
};

/** The same, with the ledger's entries as they stand. */
export type Judging = Grounds & { all: Counted[] };

/** How to reach a model, and why. Without one, only what is certain gets a verdict. */
export type Asking = {
  model: Passed<'model', Model>;
  /** Tells one model's judgement from another's. */
  name?: string;
  now: Date;
  /** A person is waiting, so any news is worth a survey. */
  isAsked?: boolean;
  /** A maintainer's low rating of the one session. */
  remark?: string;
  /** What was wrong with a weakness's last change, by its id. The editor is asked again. */
  objections?: Map<string, string>;
};

export function hasEnoughEvidence({ occurrences }: Counted, grounds: Grounds): boolean {
  if (grounds.isOneSession) return occurrences.length >= 2;
  return countSources(occurrences) >= grounds.harness.settings.threshold;
}

export function harnessHash({ files, configs, settings }: Harness): string {
  return shortHash([...files, configs.get(RULES_PATH), settings.changes].join('\n'));
}

export type Mistake = Pick<Counted, 'signs' | 'cure' | 'occurrences'>;

/** A mistake has stopped once the job was done rightly for three times as long as it usually took to recur. */
export function ifStopped(it: Mistake, { record, harness }: Grounds): NoChange | undefined {
  const { until, since } = sessionsDoingRight(it, record);
  const sources = countSources(it.occurrences);
  const usualGap = (until + sources) / sources;
  if (sources === 0 || since < Math.max(harness.settings.threshold, 3 * usualGap)) return undefined;
  return wait('stopped', `It has stopped: ${plural(since, 'session')} have got it right since.`);
}
