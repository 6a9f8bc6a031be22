import { compact, sortBy, sum } from 'es-toolkit';
import { shortHash } from '../base/text.ts';
import type { Harness } from '../harness/harness.ts';
import { exists } from '../harness/references.ts';
import { sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import {
  callsAmong,
  countSources,
  type Occurrence,
  reviewOf,
  wentWrong,
} from '../record/occurrence.ts';
import { type Counts, joinedCounts, type Observation, summedUpTo } from './counts.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import { type Effect, effectOf, recurrencesIn } from './outcome.ts';
import {
  type Conduct,
  conductUnder,
  type Contains,
  type Exposure,
  hadChange,
  observe,
  type Source,
  type SourceKind,
  sourceKindOf,
} from './sources.ts';

// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost in so many sources, as far as they measure it. */
type Cost = Record<'sources' | 'calls' | 'ms' | 'messages' | 'comments', number>;

/** The part of a proposal that its effect is measured from. */
export type Measured = Counts & {
  keys: string[];
  branch: string;
  /** Absent for a removal or a compression, whose effect is not measured. */
  exposure?: Exposure;
  /** The earlier pull request after which the weakness came back. */
  follows?: { number: number; at: string; wasMerged: boolean };
  merge?: Merge;
  /** From the window that showed the most of the mistake. */
  cost?: Cost;
};

/** How a merged change that is still in the harness is doing. */
export type Standing = Remains & {
  effect: Effect;
  /** The caller stores this with the proposal. */
  record: Pick<Measured, 'observations' | 'periods' | 'cost'>;
  recurrences: number;
  harms: string[];
  /** The scripts and paths that the change names, and that no longer exist. */
  gone: string[];
};

type Aftermath = {
  harness: Harness;
  weaknesses: Weakness[];
  sources: Record<SourceKind, Source[]>;
  contains: Contains;
};

/** The standing of each merged proposal that nobody has reverted or deleted, by branch. */
export async function standingsOf(all: Measured[], at: Aftermath): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  for (const [index, proposal] of all.entries()) {
    const next = all.slice(index + 1).find((it) => it.merge && sharesKey(it, proposal));
    const standing = await standingOf(proposal, at, next?.merge?.at);
    if (standing) standings.set(proposal.branch, standing);
  }
  return standings;
}

/** A change is compared only with the time since the weakness's change before it, and `until` its next. */
async function standingOf(
  proposal: Measured,
  { harness, weaknesses: all, sources, contains }: Aftermath,
  until?: string,
): Promise<Standing | undefined> {
  const { merge, exposure, follows } = proposal;
  if (!merge || !exposure) return undefined;
  const { lines, rule } = remainsOf(merge, harness);
  if (lines.length === 0 && !rule) return undefined;

  const weaknesses = all.filter((it) => sharesKey(it, proposal));
  const watched = { merge, lines, rule, exposure, weaknesses };
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const fresh: Observation[] = [];
  const since: (Partial<Observation> & Partial<Conduct>)[] = [];
  for (const source of sortBy(sources[sourceKindOf(exposure)], ['startedAt'])) {
    if (source.startedAt < (follows?.at ?? '') || (until && source.startedAt >= until)) continue;
    const hook = rule && conductUnder(rule, source.sessions);
    const seen = observe(source, watched, hook);
    const isSummed = source.startedAt <= summedUpTo(proposal);
    // To ask about a commit costs a request, which a source that is summed and clean is not worth.
    const asked = isSummed && !seen.isHit ? { ...source, commit: undefined } : source;
    const known = seen.wasRefused ? 'text' : stored.get(seen.id)?.had;
    const had = known ?? (await hadChange(asked, watched, contains));
    if (!isSummed) fresh.push({ ...seen, had });
    if (had !== 'no') since.push({ ...seen, ...hook });
    // A fork may have been counted by itself before its family was known.
    for (const { id } of source.sessions) if (id !== source.id) stored.delete(shortHash(id));
  }

  const cost = costOf(occurrencesAbout(proposal, weaknesses));
  const record = {
    ...joinedCounts({ ...proposal, observations: [...stored.values()] }, { observations: fresh }),
    cost: cost.sources > (proposal.cost?.sources ?? 0) ? cost : proposal.cost,
  };
  const { threshold } = harness.settings;
  const effect = effectOf(record, threshold);
  const forbids = rule && ('block' in rule || 'protect' in rule) && exposure.type !== 'model';
  const good = forbids ? since.filter((it) => it.wentThrough && !it.isHit).length : 0;
  const refused = since.filter((it) => it.wasRefused).length;
  const overridden = since.filter((it) => it.hasOverridden).length;
  const harms = compact([
    effect.cureFault,
    overridden >= Math.max(threshold, refused / 2) &&
      `the hook was overridden in ${overridden} of the ${refused} sessions in which it spoke`,
    good >= threshold && `the rule has matched calls that work in ${good} sessions`,
  ]);
  const gone = harness.isTreePartial ? [] : merge.references.filter((it) => !exists(it, harness));
  return { lines, rule, effect, record, recurrences: recurrencesIn(since, effect), harms, gone };
}

export function costOf(occurrences: Occurrence[]): Cost {
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call));
  const times = failed.flatMap(({ call, ms }) => (call.outcome !== 'denied' && ms > 0 ? ms : []));
  const median = times.sort((a, b) => a - b)[Math.floor((times.length - 1) / 2)] ?? 0;
  const ms = sum(times.filter((it) => it <= median * MOST_TIMES_MEDIAN));
  const comments = occurrences.filter(reviewOf).length;
  const messages = occurrences.filter(({ speaker }) => speaker === 'person').length - comments;
  return { sources: countSources(occurrences), calls: failed.length, ms, messages, comments };
}
