import { compact, partition, sortBy, sum } from 'es-toolkit';
import { commonest } from '../base/lists.ts';
import { plural, shortHash } from '../base/text.ts';
import type { Harness } from '../harness/harness.ts';
import type { Place } from '../harness/places.ts';
import { exists } from '../harness/references.ts';
import { type Keyed, sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import {
  callsAmong,
  countSources,
  type Occurrence,
  reviewOf,
  wentWrong,
} from '../record/occurrence.ts';
import {
  type Counts,
  joinedCounts,
  type Observation,
  summedUpTo,
  sumOf,
  weeksOf,
} from './counts.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import { type Conduct, conductUnder, observe } from './observe.ts';
import {
  inWords,
  isRare,
  type Outcome,
  outcomeOf,
  rateOf,
  type Tally,
  tallyOf,
} from './outcome.ts';
import { type Exposure, type Source, type SourceKind, sourceKindOf } from './sources.ts';

/** How many of the newest sources show how things stand now. */
const RECENT = 10;
// A call's time includes any wait for its approval, which shows as a time far above the usual.
const MOST_TIMES_MEDIAN = 10;

/** What a mistake has cost in so many sources, as far as they measure it. */
type Cost = Record<'sources' | 'calls' | 'ms' | 'messages' | 'comments', number>;

/** The part of a proposal that its effect is measured from. */
export type Measured = Counts &
  Keyed & {
    branch: string;
    /** Absent for a removal or a compression, whose effect is not measured. */
    exposure?: Exposure;
    /** The earlier pull request after which the weakness came back. */
    follows?: { number: number; at: string; wasMerged: boolean };
    merge?: Merge;
    /** From the window that showed the most of the mistake. */
    cost?: Cost;
  };

/** A weakness's rate before and after its change was merged. */
export type Effect = Record<'before' | 'after', Tally> & {
  outcome: Outcome;
  /** How many sources count as `after` on the strength of their start time alone. */
  byTime: number;
  /** Says that the advised command does not work. */
  cureFault?: string;
  /** What else changed, and may explain the counts. */
  notes?: string[];
};

/** How a merged change that is still in the harness is doing. */
export type Standing = Remains & {
  effect: Effect;
  /** The caller stores this with the proposal. */
  record: Pick<Measured, 'observations' | 'periods' | 'cost'>;
  /** How many sources had the change and still made the mistake (lately, if it was fixed). */
  recurrences: number;
  harms: string[];
  /** The scripts and paths that the change names, and that no longer exist. */
  gone: string[];
};

/** Whether a commit has another among its ancestors. Nothing if it was never pushed. */
export type Contains = (commit: string, ancestor: string) => Promise<boolean | undefined>;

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
    // A change is compared only with the time between the weakness's changes before and after it.
    const next = all.slice(index + 1).find((it) => it.merge && sharesKey(it, proposal))?.merge;
    const sources = at.sources[sourceKindOf(proposal.exposure)].filter(
      ({ startedAt }) =>
        startedAt >= (proposal.follows?.at ?? '') && !(next && startedAt >= next.at),
    );
    const standing = await standingOf(proposal, sortBy(sources, ['startedAt']), at);
    if (standing) standings.set(proposal.branch, standing);
  }
  return standings;
}

async function standingOf(
  proposal: Measured,
  sources: Source[],
  { harness, weaknesses, contains }: Aftermath,
): Promise<Standing | undefined> {
  const { merge, exposure } = proposal;
  if (!merge || !exposure) return undefined;
  const { lines, rule } = remainsOf(merge, harness);
  if (lines.length === 0 && !rule) return undefined;

  const own = weaknesses.filter((it) => sharesKey(it, proposal));
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const fresh: Observation[] = [];
  const since: (Partial<Observation> & Partial<Conduct>)[] = [];
  for (const source of sources) {
    const hook = rule && conductUnder(rule, source.sessions);
    const seen = observe(source, { lines, rule, exposure, weaknesses: own }, hook);
    const isSummed = source.startedAt <= summedUpTo(proposal);
    // To ask about a commit costs a request, which a source that is summed and clean is not worth.
    const asked = isSummed && !seen.isHit ? { ...source, commit: undefined } : source;
    const known = seen.wasRefused ? 'text' : stored.get(seen.id)?.had;
    const had = known ?? (await hadChange(asked, merge, lines, contains));
    if (!isSummed) fresh.push({ ...seen, had });
    if (had !== 'no') since.push({ ...seen, ...hook });
    // A fork may have been counted by itself before its family was known.
    for (const { id } of source.sessions) if (id !== source.id) stored.delete(shortHash(id));
  }

  const cost = costOf(occurrencesAbout(proposal, own));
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

async function hadChange(
  { startedAt, commit, sessions }: Source,
  merge: Merge,
  lines: Place[],
  contains: Contains,
): Promise<Observation['had']> {
  const loaded = sessions.flatMap(({ instructions }) => instructions);
  const showsText = [...merge.added, ...lines.map(({ line }) => line)].some(({ text }) =>
    loaded.some(({ lineHashes }) => lineHashes.includes(shortHash(text.trim()))),
  );
  if (showsText) return 'text';
  if (Date.parse(startedAt) < Date.parse(merge.at)) return 'no';
  const hasMerge = commit ? await contains(commit, merge.commit) : undefined;
  if (hasMerge !== undefined) return hasMerge ? 'commit' : 'no';
  const showsOldFile = merge.added.some(({ path }) => loaded.some((it) => it.path === path));
  return showsOldFile ? 'no' : 'time';
}

function recurrencesIn(since: Partial<Observation>[], { outcome, before }: Effect): number {
  const exposed = since.filter(({ isExposed }) => isExposed);
  if (outcome !== 'fixed') return exposed.filter(({ isHit }) => isHit).length;
  // In a busy repository, rare leftovers of a fixed weakness add up. They are no regression.
  const recent = tallyOf(exposed.slice(-RECENT), ({ isHit }) => isHit);
  return isRare(recent, before) ? 0 : recent.hits;
}

export function effectOf(counts: Counts, threshold: number): Effect {
  const { observations = [] } = counts;
  const sum = sumOf(weeksOf(counts));
  const before = { hits: sum.hitsBefore, of: sum.before };
  const after = { hits: sum.hitsAfter, of: sum.after };
  const cureFault = cureFaultIn(observations, threshold);
  const outcome = cureFault ? 'no better' : outcomeOf(before, after);
  return { outcome, before, after, byTime: sum.byTime, cureFault, notes: notesOn(observations) };
}

/** A good command fails too, as a test does. A bad one hardly ever gets to work, or fails where the old one works. */
function cureFaultIn(all: Observation[], threshold: number): string | undefined {
  const tries = all.filter((it) => it.had !== 'no' && (it.hasCureFailed || it.hasCureWorked));
  const recent = tries.slice(-RECENT);
  const { hits, of } = tallyOf(recent, (it) => !it.hasCureWorked);
  const misled = recent.filter((it) => !it.hasCureWorked && it.hasOldWorked).length;
  if (hits < Math.max(threshold, 0.75 * of) && misled < threshold) return undefined;
  return `the command that it advises failed in ${hits} of the last ${of} sessions that ran it`;
}

function notesOn(observations: Observation[]): string[] {
  const known = observations.filter(({ isExposed, agent }) => isExposed && agent);
  const [earlier, later] = partition(known, ({ had }) => had === 'no');
  const usual = commonest(later.flatMap(({ agent }) => agent ?? []));
  const before = tallyOf(earlier, ({ agent }) => agent === usual);
  const after = tallyOf(later, ({ agent }) => agent === usual);
  const memorised = observations.filter(({ hasMemorised }) => hasMemorised).length;
  return compact([
    before.of > 0 &&
      rateOf(after) - rateOf(before) >= 1 / 2 &&
      `the agent or its model changed too: one ran ${inWords(before)} sessions before, and ${inWords(after)} since`,
    memorised > 0 &&
      `an agent wrote to its own memory after the mistake in ${plural(memorised, 'session')}, and may have learnt it there`,
  ]);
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
