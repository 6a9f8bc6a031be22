import { paragraphs, sentences, table } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Effect } from '../effect/effect.ts';
import { sourceKindOf } from '../effect/exposure.ts';
import { inWords } from '../effect/statistics.ts';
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
  'too early': '',
};

export function withdrawalComment({ reason }: Withdrawal): string {
  return `I am withdrawing this. ${prose(reason)}`;
}

/** `isLocal`: there is no server, so each machine adds only its own sessions. */
export function effectComment({ exposure }: Proposal, effect: Effect, isLocal?: boolean): string {
  const { outcome, before, after, byTime, cureFault, notes = [] } = effect;
  const kind = sourceKindOf(exposure);
  return paragraphs(
    cureFault ? `**Its advice fails.** Since this was merged, ${cureFault}.` : HEADLINES[outcome],
    `${SOURCES[kind]} with the mistake, of those that could have shown it. **Before: ${inWords(before)}; since: ${inWords(after)}.**`,
    sentences(
      ...notes.map((it) => `Note that ${it}.`),
      byTime > 0 &&
        `For ${byTime} of the ${after.of}, only the start time says that they had the change.`,
      isLocal && kind === 'sessions' && 'Only the sessions that `run` has read were counted.',
      'This is no proof of a cause. The dashboard goes on counting.',
    ),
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

export function percent(rate: number): string {
  return `${Math.round(100 * rate)}%`;
}
