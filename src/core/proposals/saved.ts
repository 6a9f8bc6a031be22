import { estimateTokenCount } from 'tokenx';
import { type Period, sumOf, weeksOf } from '../effect/counts.ts';
import { type Effect, effectOf } from '../effect/effect.ts';
import { type SourceKind, sourceKindOf } from '../effect/exposure.ts';
import { offPeak, type Outcome } from '../effect/outcome.ts';
import type { Measured } from '../effect/standing.ts';
import { rateOf } from '../effect/statistics.ts';
import { sharesKey } from '../ledger/identity.ts';
import type { Overview } from './overview.ts';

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

export function savingsIn({
  proposals,
  standings,
  harness,
}: Pick<Overview, 'standings' | 'harness'> & { proposals: Titled[] }): Saving[] {
  const { threshold } = harness.settings;
  return proposals.flatMap((proposal, index) => {
    const { number, title, merge, exposure, branch } = proposal;
    if (!merge || merge.observedId || !exposure) return [];
    const standing = standings.get(branch);
    const effect = standing?.effect ?? effectOf(proposal, threshold);
    const hasHelped = standing && ['fixed', 'better'].includes(effect.outcome);
    const periods = weeksOf(proposal);
    const hasReturned = effect.outcome === 'fixed' && (standing?.recurrences ?? 0) >= threshold;
    // A later change for the weakness takes over the counting, but this line is still read.
    const later = standing ? proposals.slice(index + 1) : [];
    const since = later.filter((it) => sharesKey(it, proposal)).flatMap(weeksOf);
    const added = estimateTokenCount(merge.added.map(({ text }) => text).join('\n'));
    const perSource = Math.max(added - estimateTokenCount(merge.removed.join('\n')), 0);
    const harms = standing?.harms ?? (effect.cureFault ? [effect.cureFault] : []);
    return {
      number,
      title,
      mergedAt: merge.at,
      sources: sourceKindOf(exposure),
      outcome: standing ? effect.outcome : 'taken back',
      before: effect.before,
      after: effect.after,
      harms: hasReturned ? [...harms, 'the mistake has come back'] : harms,
      notes: effect.notes,
      avoided: hasHelped ? avoidedBy(proposal, effect, periods) : {},
      tokens: perSource * sumOf([...periods, ...since]).loaded,
      periods,
    };
  });
}

export function totalOf(savings: Saving[]): Pick<Saving, 'avoided' | 'tokens'> {
  const avoided: Record<string, number> = {};
  for (const [name, count] of savings.flatMap((it) => Object.entries(it.avoided)))
    avoided[name] = (avoided[name] ?? 0) + count;
  return { avoided, tokens: savings.reduce((sum, { tokens }) => sum + tokens, 0) };
}

/** The `saved` of every command's JSON. */
export function savedAsJson(changes: Saving[]): object {
  return { isEstimate: true, ...totalOf(changes), changes };
}

function avoidedBy({ cost }: Measured, { before, after }: Effect, periods: Period[]): Avoided {
  const repeats = rateOf(offPeak(before)) * after.of - after.hits;
  const scale = cost?.sources ? repeats / cost.sources : 0;
  const { calls = 0, ms = 0, messages = 0, comments = 0 } = cost ?? {};
  const estimates = Object.entries({
    repeats,
    // A call that a hook stops is wasted too.
    calls: scale * calls - sumOf(periods).stopped,
    minutes: (scale * ms) / 60_000,
    corrections: scale * (messages + comments),
  });
  return Object.fromEntries(
    estimates.filter(([, count]) => count >= 1).map(([name, count]) => [name, Math.round(count)]),
  );
}
