import { compareText } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import type { Harness } from '../harness/harness.ts';
import { exists } from '../harness/references.ts';
import { sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, type Weakness } from '../ledger/weakness.ts';
import { costOf, type MistakeCost } from './cost.ts';
import { type Counts, joinedCounts, type Observation, summedUpTo } from './counts.ts';
import { type Effect, effectOf, RECENT } from './effect.ts';
import { type Exposure, type SourceKind, sourceKindOf } from './exposure.ts';
import { type Merge, type Remains, remainsOf } from './merge.ts';
import { type Contains, hadChange, observe, type Sighting } from './observe.ts';
import { isRare } from './outcome.ts';
import type { Source } from './sources.ts';
import { tallyOf } from './statistics.ts';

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

/** The part of a proposal that its effect is measured from. It is stored with the proposal. */
export type Measured = Counts & {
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
  const { merge, exposure, follows } = proposal;
  const { harness, contains } = aftermath;
  const remains = merge && remainsOf(merge, harness);
  if (!merge || !exposure || !remains || (remains.lines.length === 0 && !remains.rule))
    return undefined;

  const weaknesses = aftermath.weaknesses.filter((it) => sharesKey(it, proposal));
  const watched = { ...remains, merge, exposure, weaknesses };
  const stored = new Map(proposal.observations?.map((it) => [it.id, it]));
  const sources = aftermath.sources[sourceKindOf(exposure)]
    // A second change is compared only with the time since the first one.
    .filter(({ startedAt }) => startedAt >= (follows?.at ?? '') && !(until && startedAt >= until))
    .sort((a, b) => compareText(a.startedAt, b.startedAt));
  const fresh: Observation[] = [];
  const since: Sighting[] = [];
  for (const source of sources) {
    const sighting = observe(source, watched);
    const { hasOverridden: _overridden, hasGoodCall: _good, ...seen } = sighting;
    const isSummed = source.startedAt <= summedUpTo(proposal);
    // To ask about a commit costs a request, which a source that is summed and clean is not worth.
    const asked = isSummed && !seen.isHit ? { ...source, commit: undefined } : source;
    const known = seen.wasRefused ? undefined : stored.get(seen.id)?.had;
    const had = known ?? (await hadChange(asked, watched, contains));
    if (!isSummed) fresh.push({ ...seen, had });
    if (had !== 'no') since.push(sighting);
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
  return {
    ...remains,
    effect,
    record,
    recurrences: recurrencesIn(
      since.filter(({ isExposed }) => isExposed),
      effect,
    ),
    harms: harmsOf(effect, since, threshold),
    gone: harness.isTreePartial ? [] : merge.references.filter((it) => !exists(it, harness)),
  };
}

function recurrencesIn(since: Sighting[], { outcome, before }: Effect): number {
  if (outcome !== 'fixed') return since.filter(({ isHit }) => isHit).length;
  // In a busy repository, rare leftovers of a fixed weakness add up. They are no regression.
  const recent = tallyOf(since.slice(-RECENT), ({ isHit }) => isHit);
  return isRare(recent, before) ? 0 : recent.hits;
}

function harmsOf({ cureFault }: Effect, since: Sighting[], threshold: number): string[] {
  const count = (name: keyof Sighting): number => since.filter((it) => it[name]).length;
  const [refused, overridden, good] = [
    count('wasRefused'),
    count('hasOverridden'),
    count('hasGoodCall'),
  ];
  return [
    cureFault,
    overridden >= Math.max(threshold, refused / 2) &&
      `the hook was overridden in ${overridden} of the ${refused} sessions in which it spoke`,
    good >= threshold && `the rule has matched calls that work in ${good} sessions`,
  ].filter((harm) => typeof harm === 'string');
}
