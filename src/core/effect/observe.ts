import { shortHash } from '../base/text.ts';
import { hasLabelled } from '../judge/labels.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Deed, type Occurrence, reviewOf, wentWell } from '../record/occurrence.ts';
import { commandTestOf, holds } from '../signs.ts';
import { type Conduct, conductUnder } from './conduct.ts';
import type { Observation } from './counts.ts';
import type { Exposure } from './exposure.ts';
import type { Merge, Remains } from './merge.ts';
import type { Source } from './sources.ts';

/** Such as `~/.claude/projects/shop/memory/MEMORY.md`. */
const MEMORY_FILE = /\.(?:claude|codex)[\\/]\S*memor(?:y|ies)[\\/]/;

/** Whether a commit has another among its ancestors. Nothing if it was never pushed. */
export type Contains = (commit: string, ancestor: string) => Promise<boolean | undefined>;

export type WatchedChange = Remains & {
  merge: Merge;
  exposure: Exposure;
  /** Those in the window that the change is about. */
  weaknesses: Weakness[];
};

/** The last two hold only for today's wording of a hook rule, so they are not stored. */
export type Sighting = Omit<Observation, 'had'> & {
  hasOverridden?: boolean;
  hasGoodCall?: boolean;
};

/** All but whether the source had the change, which can cost a request. */
export function observe(source: Source, watched: WatchedChange): Sighting {
  const { id, startedAt, sessions, calls = [] } = source;
  const { exposure, rule, weaknesses } = watched;
  const [first] = weaknesses
    .flatMap(({ occurrences }) => occurrences)
    .filter(isCounted)
    .filter((it) => (it.kind === 'ci' || reviewOf(it) ? it.session.id : it.session.rootId) === id);
  const conduct = rule && conductUnder(rule, sessions);
  const seen = seenIn(source, watched, Boolean(first), conduct);
  const forbids = rule && ('block' in rule || 'protect' in rule) && exposure.type !== 'model';
  const [root] = sessions;
  return {
    ...seen,
    id: shortHash(id),
    day: startedAt.slice(0, 10),
    agent: root && shortHash(`${root.format} ${root.model ?? ''}`, 4),
    hasMemorised:
      first && calls.some(({ at = '', call }) => at >= (first.at ?? '') && isMemorising(call)),
    wasRefused: conduct?.wasRefused,
    hasOverridden: conduct?.hasOverridden,
    hasGoodCall: forbids && !seen.isHit && Boolean(conduct?.wentThrough.length),
  };
}

type Seen = Pick<
  Observation,
  'isHit' | 'isExposed' | 'hasCureFailed' | 'hasCureWorked' | 'hasOldWorked'
>;

function seenIn(source: Source, watched: WatchedChange, isHit: boolean, conduct?: Conduct): Seen {
  const { exposure, weaknesses } = watched;
  const { calls = [], workflows = [] } = source;
  if (exposure.type === 'gate')
    return { isHit: Boolean(conduct?.wentThrough.length), isExposed: conduct?.wasGuarded };
  if (exposure.type === 'model') return { isHit, isExposed: isLabelled(source, weaknesses) };
  if (exposure.type === 'ci')
    return { isHit, isExposed: isHit || exposure.workflows.some((it) => workflows.includes(it)) };
  const deeds = calls.map(({ call }) => call);
  return seenInCalls(deeds, watched, isHit);
}

function seenInCalls(all: Deed[], watched: WatchedChange, isHit: boolean): Seen {
  const { exposure, weaknesses, lines, rule } = watched;
  const signs = weaknesses.flatMap((it) => it.signs);
  const { names = [''], cure = weaknesses.find((it) => it.cure)?.cure } =
    exposure.type === 'commands' ? exposure : {};
  // A cure can be part of the mistake, as `make` is of `time make`.
  const isCure = (call: Deed): boolean =>
    cure !== undefined &&
    holds(call.text, cure) &&
    !signs.some((it) => holds(it.command ?? '', cure) && commandTestOf(it)(call));
  const isOld = (call: Deed): boolean =>
    !isCure(call) && signs.some((it) => it.command && commandTestOf(it)(call));
  // People may have merged other advice than was proposed.
  const isAdvised = [rule?.say, ...lines.map(({ line }) => line.text)].some(
    (text) => text && cure && holds(text, cure),
  );
  const tries = isAdvised ? all.filter(isCure) : [];
  const cured = {
    hasCureWorked: tries.some(wentWell),
    hasCureFailed: tries.some(({ outcome }) => outcome === 'failed'),
    hasOldWorked: tries.length > 0 && all.filter(isOld).some(wentWell),
  };

  const calls = all.filter(({ text }) => names.some((name) => holds(text, name)));
  const needsResult = signs.some(({ among, output }) => output || among !== 'all calls');
  const isLegible = (it: Deed): boolean => !needsResult || it.outcome !== 'unknown' || wentWell(it);
  // A weakness that has no signs could never be found, and must not look fixed.
  if (isHit || signs.length === 0) return { ...cured, isHit, isExposed: isHit };
  const first =
    exposure.type === 'commands' && cure
      ? calls.find((call) => isCure(call) || signs.some((it) => commandTestOf(it)(call)))
      : undefined;
  // With no results, all that shows is which came first: the wrong command, or its cure.
  if (!calls.some(isLegible)) return first ? { isExposed: true, isHit: !isCure(first) } : {};
  // If the wrong one came first and did not work, it may be the same mistake in other words.
  const isInDoubt = first && !isCure(first) && !wentWell(first);
  return { ...cured, isExposed: !isInDoubt };
}

function isMemorising({ kind, tool, text }: Deed): boolean {
  return tool === 'save_memory' || (kind === 'edit' && MEMORY_FILE.test(text));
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

/** A survey only cites examples of messages, so those cannot be counted. */
function isCounted(occurrence: Occurrence): boolean {
  return occurrence.kind !== 'message' || Boolean(occurrence.isLabelled);
}

/** A session in which nobody answered the agent's work could not have shown a correction. */
function isLabelled({ messages = [], sessions }: Source, weaknesses: Weakness[]): boolean {
  const isReviewedPull = sessions.length === 0;
  return (
    (isReviewedPull || messages.some(({ before, reply }) => before.length > 0 || reply)) &&
    weaknesses.some((it) => hasLabelled(it, messages))
  );
}
