import { shortHash } from '../base/text.ts';
import { hasLabelled, type Topic } from '../causes/topics.ts';
import { BY_MODEL, type Finding, reviewOf } from '../findings/finding.ts';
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
  /** Of its weakness, in the window. */
  findings: Finding[];
  topics: Topic[];
};

/** All but whether the source had the change, which can cost a request. */
export function observe(
  source: Source,
  { exposure, rule, findings, topics }: WatchedChange,
): Omit<Observation, 'had'> {
  const { id, startedAt, isUnfinished, sessions } = source;
  const own = findings
    .filter(isCounted)
    .filter(
      (it) => (it.foundBy === 'ci' || reviewOf(it) ? it.session.id : it.session.rootId) === id,
    );
  const conduct = rule && conductUnder(rule, sessions);
  const isHit = (exposure.type === 'gate' ? (conduct?.wentThrough ?? []) : own).length > 0;
  const forbids = rule && ('block' in rule || 'protect' in rule);
  return {
    id,
    startedAt,
    isHit,
    isExposed:
      exposure.type === 'model'
        ? isLabelled(source, topics)
        : isHit || couldHaveHit(source, exposure, conduct),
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
      return exposure.workflows.some((name) => source.names.has(name));
    case 'commands':
      return exposure.names.some((name) => source.names.has(name));
    case 'gate':
      return Boolean(conduct?.wasGuarded);
    default:
      return true;
  }
}

/** A survey or a critique reads only some of the evidence, so what it finds cannot be counted. */
function isCounted(finding: Finding): boolean {
  return finding.foundBy === 'message' ? finding.isLabelled : finding.foundBy !== BY_MODEL;
}

/** A session in which nobody answered the agent's work could not have shown a correction. */
function isLabelled({ messages, sessions }: Source, topics: Topic[]): boolean {
  const isReviewedPull = sessions.length === 0;
  return (
    (isReviewedPull || messages.some(({ before }) => before.length > 0)) &&
    topics.some((topic) => hasLabelled(topic, messages))
  );
}
