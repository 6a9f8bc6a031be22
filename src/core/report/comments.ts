import { paragraphs, sentences, table } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Effect } from '../effect/effect.ts';
import { sourceKindOf } from '../effect/exposure.ts';
import { intervalOf, rateOf, type Tally } from '../effect/statistics.ts';
import { USAGE } from '../proposals/comment-command.ts';
import type { Proposal, Withdrawal } from '../proposals/proposal.ts';
import { code, prose } from './quoting.ts';

const LONGEST_COMMENT = 65_000;

export const DECLINED =
  'I take this as a no, and will not propose it again. To undo that, reopen this pull request.';

export const HANDS_OFF =
  'Someone else has changed this branch or its base, so it is yours now: I will not write to it again. If you merge it, I will follow the text that you merged.';

const SOURCES = { sessions: 'Sessions', ci: 'Changes', reviews: 'Reviewed pull requests' };
const HEADLINES = {
  fixed: '**Fixed.** The mistake has become much rarer since this was merged.',
  better: '**Better.** The mistake has become rarer since this was merged, but it still happens.',
  'no better': '**No better.** The mistake has gone on since this was merged.',
  worse: '**Worse.** The mistake has become more frequent since this was merged.',
  'too early': '**Too early** to tell.',
};

export function withdrawalComment({ reason }: Withdrawal): string {
  return `I am withdrawing this. ${prose(reason)}`;
}

export function effectComment({ exposure }: Proposal, effect: Effect): string {
  const { outcome, before, after, byTime, sideEffects } = effect;
  const sources = SOURCES[sourceKindOf(exposure)];
  const row = (name: string, tally: Tally): string[] => [
    name,
    inWords(tally),
    `${percent(rateOf(tally))} (${intervalOf(tally).map(percent).join(' to ')})`,
  ];
  const caveats = sentences(
    `Only ${sources.toLowerCase()} that could have hit it count.`,
    byTime > 0 &&
      `${byTime} of the ${after.of} count as "after" by their start time alone, so they may have run without the change.`,
    'The comparison is observational: other things changed too. A weakness is proposed at its peak, so the rate before is probably too high.',
  );
  return paragraphs(
    HEADLINES[outcome],
    table(
      ['', `${sources} with the mistake`, 'Rate (95% interval)'],
      [row('Before', before), row('After', after)],
    ),
    ...sideEffects.map((it) => `**Possible side effect:** ${it}.`),
    caveats,
  );
}

/** Cuts a comment to GitHub's limit. Keeps the last paragraph, which names the evidence. */
export function fitted(text: string): string {
  if (text.length <= LONGEST_COMMENT) return text;
  const last = clip(text.slice(text.lastIndexOf('\n\n') + 2), 2000);
  const head = text.slice(0, Math.max(text.lastIndexOf('\n', LONGEST_COMMENT - 3000), 0));
  const closing = (head.match(/^<\/?details>/gm)?.length ?? 0) % 2 ? ['</details>'] : [];
  const cut = plural(text.slice(head.length).split('\n').filter(Boolean).length - 1, 'more line');
  return [
    head,
    ...closing,
    `**${cut} did not fit in a comment.** The \`harnessmith\` command prints them all.`,
    last,
  ].join('\n\n');
}

export function helpComment(fault?: string): string {
  const rows = Object.values(USAGE).map(([usage, meaning]) => [
    code(`/harnessmith ${usage}`),
    meaning,
  ]);
  return paragraphs(fault && prose(fault), table(['Comment', 'Answer'], rows));
}

export function inWords({ hits, of }: Tally): string {
  return `${hits} of ${of}`;
}

export function percent(rate: number): string {
  return `${Math.round(100 * rate)}%`;
}
