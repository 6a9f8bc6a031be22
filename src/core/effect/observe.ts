import { shortHash } from '../base/text.ts';
import { hasLabelled } from '../judge/labels.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Occurrence, reviewOf } from '../record/occurrence.ts';
import { holds } from '../signs.ts';
import { type Conduct, conductUnder } from './conduct.ts';
import type { Exposure } from './exposure.ts';
import type { Merge, Remains } from './merge.ts';
import type { Source } from './sources.ts';

/** What one source says about one merged change. It is stored, so it outlasts the window. */
export type Observation = {
  id: string;
  startedAt: string;
  /** How it is known that the source had the change, or that it had not. */
  had: 'commit' | 'text' | 'time' | 'no';
  isExposed: boolean;
  isHit: boolean;
  isUnfinished: boolean;
  wasRefused?: boolean;
  hasOverridden?: boolean;
  /** The rule matches a call of it that worked, and that was no mistake. */
  hasGoodCall?: boolean;
};

/** Whether a commit has another among its ancestors. Nothing if it was never pushed. */
export type Contains = (commit: string, ancestor: string) => Promise<boolean | undefined>;

export type WatchedChange = Remains & {
  merge: Merge;
  exposure: Exposure;
  /** Those in the window that the change is about. */
  weaknesses: Weakness[];
};

/** All but whether the source had the change, which can cost a request. */
export function observe(
  source: Source,
  { exposure, rule, weaknesses }: WatchedChange,
): Omit<Observation, 'had'> {
  const { id, startedAt, isUnfinished, sessions } = source;
  const own = weaknesses
    .flatMap(({ occurrences }) => occurrences)
    .filter(isCounted)
    .filter((it) => (it.kind === 'ci' || reviewOf(it) ? it.session.id : it.session.rootId) === id);
  const conduct = rule && conductUnder(rule, sessions);
  const isHit = (exposure.type === 'gate' ? (conduct?.wentThrough ?? []) : own).length > 0;
  // A weakness that nothing could find must not look fixed.
  const isCountable =
    exposure.type === 'gate' ||
    exposure.type === 'ci' ||
    weaknesses.some(({ signs }) => signs.length > 0);
  const forbids = rule && ('block' in rule || 'protect' in rule);
  return {
    id,
    startedAt,
    isHit,
    isExposed:
      exposure.type === 'model'
        ? isLabelled(source, weaknesses)
        : isHit || (isCountable && couldHaveHit(source, exposure, conduct)),
    isUnfinished,
    wasRefused: conduct?.wasRefused,
    hasOverridden: conduct?.hasOverridden,
    hasGoodCall:
      forbids && !isHit && exposure.type !== 'model' && Boolean(conduct?.wentThrough.length),
  };
}

export async function hadChange(
  { startedAt, commit, sessions }: Source,
  { merge, lines, rule }: WatchedChange,
  contains: Contains,
): Promise<Observation['had']> {
  const loaded = sessions.flatMap(({ instructions }) => instructions);
  const showsText = [...merge.added, ...lines.map(({ line }) => line)].some(({ text }) =>
    loaded.some(({ lineHashes }) => lineHashes.includes(shortHash(text.trim()))),
  );
  if (showsText || (rule && conductUnder(rule, sessions).wasRefused)) return 'text';
  if (Date.parse(startedAt) < Date.parse(merge.at)) return 'no';
  const hasMerge = commit ? await contains(commit, merge.commit) : undefined;
  if (hasMerge !== undefined) return hasMerge ? 'commit' : 'no';
  const showsOldFile = merge.added.some(({ path }) => loaded.some((it) => it.path === path));
  return showsOldFile ? 'no' : 'time';
}

function couldHaveHit(source: Source, exposure: Exposure, conduct?: Conduct): boolean {
  switch (exposure.type) {
    case 'ci':
      return exposure.workflows.some((name) => source.names.includes(name));
    case 'commands':
      return exposure.names.some((name) => source.names.some((it) => holds(it, name)));
    case 'gate':
      return Boolean(conduct?.wasGuarded);
    default:
      return true;
  }
}

/** A survey only cites examples of messages, so those cannot be counted. */
function isCounted(occurrence: Occurrence): boolean {
  return occurrence.kind !== 'message' || Boolean(occurrence.isLabelled);
}

/** A session in which nobody answered the agent's work could not have shown a correction. */
function isLabelled({ messages, sessions }: Source, weaknesses: Weakness[]): boolean {
  const isReviewedPull = sessions.length === 0;
  return (
    (isReviewedPull || messages.some(({ before, reply }) => before.length > 0 || reply)) &&
    weaknesses.some((it) => hasLabelled(it, messages))
  );
}
