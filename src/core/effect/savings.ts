import { compact, mapValues, pick, sumBy } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import type { Harness } from '../harness/harness.ts';
import { sharesKey } from '../ledger/weakness.ts';
import type { Effect, Outcome, Period } from './outcome.ts';
import { effectOf, offPeak, rateOf, sumOf, weeksOf } from './outcome.ts';
import { type SourceKind, sourceKindOf } from './sources.ts';
import type { Measured, Standing } from './standing.ts';

/** Estimates. What was not measured for the mistake is absent. */
export type Avoided = Partial<Record<'repeats' | 'calls' | 'minutes' | 'corrections', number>>;

/** What one merged change has done. It is stored, and printed as JSON. */
export type Saving = Pick<Effect, 'before' | 'after' | 'notes'> & {
  /** Of its pull request, which a local checkout does not know. */
  number?: number;
  title: string;
  mergedAt: string;
  sources: SourceKind;
  outcome: Outcome | 'taken back';
  harms: string[];
  /** Empty unless it has helped. */
  avoided: Avoided;
  /** An estimate of what its line has cost. */
  tokens: number;
  periods: Period[];
};

export type Titled = Measured & Pick<Saving, 'number' | 'title'>;
type Measures = { proposals: Titled[]; standings: Map<string, Standing>; harness: Harness };

export function savingsIn({ proposals, standings, harness }: Measures): Saving[] {
  const { threshold } = harness.settings;
  return proposals.flatMap((proposal, index) => {
    const { number, title, merge, exposure, branch } = proposal;
    if (!merge || merge.observedId || !exposure) return [];
    const standing = standings.get(branch);
    const effect = standing?.effect ?? effectOf(proposal, threshold);
    const outcome = standing ? effect.outcome : 'taken back';
    const { harms = compact([effect.cureFault]), recurrences = 0 } = standing ?? {};
    const hasReturned = outcome === 'fixed' && recurrences >= threshold;
    // A later change for the weakness takes over the counting, but this line is still read.
    const later = proposals.slice(index + 1).filter((it) => standing && sharesKey(it, proposal));
    const added = estimateTokenCount(merge.added.map(({ text }) => text).join('\n'));
    const perSource = Math.max(added - estimateTokenCount(merge.removed.join('\n')), 0);
    return {
      number,
      title,
      mergedAt: merge.at,
      sources: sourceKindOf(exposure),
      outcome,
      ...pick(effect, ['before', 'after', 'notes']),
      harms: hasReturned ? [...harms, 'the mistake has come back'] : harms,
      avoided: outcome === 'fixed' || outcome === 'better' ? avoidedBy(proposal, effect) : {},
      tokens: perSource * sumOf([proposal, ...later].flatMap(weeksOf)).loaded,
      periods: weeksOf(proposal),
    };
  });
}

function avoidedBy(proposal: Measured, { before, after }: Effect): Avoided {
  const repeats = rateOf(offPeak(before)) * after.of - after.hits;
  const { sources, calls = 0, ms = 0, messages = 0, comments = 0 } = proposal.cost ?? {};
  const scale = sources ? repeats / sources : 0;
  const estimates = Object.entries({
    repeats,
    // A call that a hook stops is wasted too.
    calls: scale * calls - sumOf(weeksOf(proposal)).stopped,
    minutes: (scale * ms) / 60_000,
    corrections: scale * (messages + comments),
  }).filter(([, count]) => count >= 1);
  return mapValues(Object.fromEntries(estimates), (count) => Math.round(count));
}

export function totalOf(savings: Saving[]): Pick<Saving, 'avoided' | 'tokens'> {
  const avoided: Record<string, number> = {};
  for (const [name, count] of savings.flatMap((it) => Object.entries(it.avoided)))
    avoided[name] = (avoided[name] ?? 0) + count;
  return { avoided, tokens: sumBy(savings, ({ tokens }) => tokens) };
}

/** The `saved` of every command's JSON. */
export function savedAsJson(changes: Saving[]): object {
  return { isEstimate: true, ...totalOf(changes), changes };
}
