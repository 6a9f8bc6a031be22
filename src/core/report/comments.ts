import type { Effect } from '../effect/effect.ts';
import { intervalOf, rateOf, type Tally } from '../effect/statistics.ts';
import type { Proposal, Withdrawal } from '../plan/proposal.ts';
import { prose, table } from './quoting.ts';

export const DECLINED =
  'I take this as a no, and will not propose it again. To undo that, reopen this pull request.';

export const HANDS_OFF =
  'Someone else has changed this branch or its base, so it is yours now: I will not write to it again. If you merge it, I will follow the text that you merged.';

const HEADLINES = {
  fixed: '**Fixed.** The mistake has become much rarer since this was merged.',
  'no better': '**No better.** The mistake has gone on since this was merged.',
  worse: '**Worse.** The mistake has become more frequent since this was merged.',
  'too early': '**Too early** to tell.',
};

export function withdrawalComment({ reason }: Withdrawal): string {
  return `I am withdrawing this. ${prose(reason)} I will propose it again if new evidence calls for it.`;
}

export function effectComment({ exposure }: Proposal, effect: Effect): string {
  const { outcome, before, after, byTime, sideEffects } = effect;
  const sources = exposure?.type === 'ci' ? 'Changes' : 'Sessions';
  const row = (name: string, tally: Tally): string[] => [
    name,
    inWords(tally),
    `${percent(rateOf(tally))} (${intervalOf(tally).map(percent).join(' to ')})`,
  ];
  const caveats = [
    `Only ${sources.toLowerCase()} that could have hit it count.`,
    byTime > 0 &&
      `${byTime} of the ${after.of} count as "after" by their start time alone, so they may have run without the change.`,
    'The comparison is observational: other things changed too. A weakness is proposed at its peak, so the rate before is probably too high.',
  ];
  return [
    HEADLINES[outcome],
    table(
      ['', `${sources} with the mistake`, 'Rate (95% interval)'],
      [row('Before', before), row('After', after)],
    ),
    ...sideEffects.map((it) => `**Possible side effect:** ${it}.`),
    caveats.filter(Boolean).join(' '),
  ].join('\n\n');
}

export function inWords({ hits, of }: Tally): string {
  return `${hits} of ${of}`;
}

function percent(rate: number): string {
  return `${Math.round(100 * rate)}%`;
}
