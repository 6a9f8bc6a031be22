import { compareText } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import { exists } from '../harness/references.ts';
import { sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { costOf, type MistakeCost } from './cost.ts';
import { type EffectRecord, type Effect, effectOf, hookHarms } from './effect.ts';
import { type Exposure, type SourceKind, sourceKindOf } from './exposure.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import { type Contains, hadChange, type Observation, observe } from './observe.ts';
import { isRare } from './outcome.ts';
import { folded, isWithin } from './periods.ts';
import type { Source } from './sources.ts';

const KEPT_OBSERVATIONS = 2000;
const RECENT = 20;

/** How a merged change that is still in the harness is doing. */
export type Standing = Remains & {
  effect: Effect;
  /** The caller stores this with the proposal. */
  record: Pick<Measured, 'observations' | 'periods' | 'cost'>;
  /** How many sources had the change and still made the mistake (since a "fixed", if any). */
  recurrences: number;
  harms: string[];
  /** The scripts and paths that the change names, and that no longer exist. */
  gone: string[];
};

/** The part of a proposal that its effect is measured from. It is stored with the proposal. */
export type Measured = EffectRecord & {
  branch: string;
  /** Merging or declining the proposal applies to any weakness with one of these keys. */
  keys: string[];
  /** Absent for a removal or a compression, whose effect is not measured. */
  exposure?: Exposure;
  /** The earlier pull request after which the weakness came back. */
  follows?: { at: string };
  merge?: Merge;
  /** From the window that showed the most of the mistake. */
  cost?: MistakeCost;
};

type Aftermath = {
  harness: Harness;
  weaknesses: Weakness[];
  sources: Record<SourceKind, Source[]>;
  contains: Contains;
};

/** The standing of each merged proposal that nobody has reverted or deleted, by branch. */
export async function standingsOf(
  proposals: Measured[],
  aftermath: Aftermath,
): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  for (const [index, proposal] of proposals.entries()) {
    // Stop measuring once a later change for the same weakness is merged.
    const next = proposals.slice(index + 1).find((it) => it.merge && sharesKey(it, proposal));
    const standing = await standingOf(proposal, aftermath, next?.merge?.at);
    if (standing) standings.set(proposal.branch, standing);
  }
  return standings;
}

async function standingOf(
  proposal: Measured,
  aftermath: Aftermath,
  until?: string,
): Promise<Standing | undefined> {
  const { merge, exposure, report, follows } = proposal;
  const { harness, contains } = aftermath;
  const remains = merge && remainsOf(merge, harness);
  if (!merge || !exposure || !remains || (remains.lines.length === 0 && !remains.rule))
    return undefined;

  const weaknesses = aftermath.weaknesses.filter((it) => sharesKey(it, proposal));
  const watched = { ...remains, merge, exposure, weaknesses };
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const earlier = proposal.periods ?? [];
  const fresh: Observation[] = [];
  const sinceReport: boolean[] = [];
  for (const source of aftermath.sources[sourceKindOf(exposure)]) {
    // A second change is compared only with the time since the first one.
    if (source.startedAt < (follows?.at ?? '') || (until && source.startedAt >= until)) continue;
    const seen = observe(source, watched);
    const isNews = report && seen.isExposed && source.startedAt > report.upTo;
    // Asking whether a source had the change can cost a request, so old periods are left as they are.
    const isCounted = report && earlier.slice(0, -1).some((it) => isWithin(source.startedAt, it));
    if (isCounted && !seen.isHit && !seen.wasRefused && !seen.hasGoodCall) {
      if (isNews) sinceReport.push(false);
      continue;
    }
    const known = seen.wasRefused ? undefined : stored.get(source.id)?.had;
    const had = known ?? (await hadChange(source, watched, contains));
    fresh.push({ ...seen, had });
    if (isNews && had !== 'no') sinceReport.push(seen.isHit);
    for (const { id } of [source, ...source.sessions]) stored.delete(id);
  }

  const all = [...stored.values(), ...fresh].sort(
    (a, b) => compareText(a.startedAt, b.startedAt) || compareText(a.id, b.id),
  );
  const cost = costOf(occurrencesAbout(proposal, weaknesses));
  const record = {
    observations: all.slice(-KEPT_OBSERVATIONS),
    periods: folded(earlier, all.slice(0, -KEPT_OBSERVATIONS)),
    cost: cost.sources > (proposal.cost?.sources ?? 0) ? cost : proposal.cost,
  };
  const { threshold } = harness.settings;
  const effect = effectOf({ ...record, report }, threshold);
  // In a busy repository, rare leftovers of a fixed weakness add up. They are no regression.
  const recent = sinceReport.slice(-RECENT);
  const recentHits = recent.filter(Boolean).length;
  const hitsSinceFixed = isRare(recentHits / recent.length, effect.before) ? 0 : recentHits;
  return {
    ...remains,
    effect,
    record,
    recurrences:
      effect.outcome === 'fixed'
        ? hitsSinceFixed
        : fresh.filter((it) => it.isHit && it.had !== 'no').length,
    harms: hookHarms(fresh, threshold),
    gone: harness.isTreePartial ? [] : merge.references.filter((it) => !exists(it, harness)),
  };
}
