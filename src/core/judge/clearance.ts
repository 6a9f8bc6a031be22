import { difference } from 'es-toolkit';
import { commonest, remembering } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import { toRepository } from '../door.ts';
import { isCommonKnowledge } from '../gate/vouching.ts';
import { type Edit, isLineEdit, partsOf } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { codeSpansIn } from '../harness/outline.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import type { Counted, Ledger } from '../ledger/ledger.ts';
import { hashesOf, hashOf, type Ruling, type Verdict, type Weakness } from '../ledger/weakness.ts';
import type { MessageOccurrence, Occurrence } from '../record/occurrence.ts';
import { callsAmong, isFailure, reviewOf } from '../record/occurrence.ts';
import { patternOf } from '../record/recurring.ts';
import { SECRET } from '../sessions/assignments.ts';
import { holds, occurrencesOf, type Sign } from '../signs.ts';
import { asCandidate } from './counts.ts';
import type { Grounds } from './grounds.ts';

// What a weakness may say to its reader. The model can retell a private prompt in any words, so in
// public none of its sentences are shown, unless all that it saw is on GitHub.

export type Basis = Grounds & { ledger: Ledger };
export type Weighed = Verdict & Pick<Weakness, 'worth' | 'saidAt' | 'isReplayed'>;
type Cleared = Weighed & Pick<Weakness, 'title' | 'cure' | 'identity'>;

export const SOME_MISTAKE = 'Agents repeat a mistake';
export const SOME_CHANGE = 'prevent a mistake that recurs';
const QUOTED_WORDS = 5;
const REASONS: Record<Ruling['verdict'], string> = {
  tell: 'Run `harnessmith retro` in a checkout to see what to repair, and where. No line would help, and the advice may quote private sessions.',
  covered: 'The instructions say it already.',
  none: 'A line is not worth its cost.',
  change: '',
  unanswered: 'The model gave no verdict that I can use.',
};

export function quotesSomeone(text: string, { record, harness }: Grounds): boolean {
  return unquoted(text, record.messages, harness) !== text;
}

/** An entry with only those words in its ruling that may be shown, since any may end up in a reason. */
export function withShownRuling(it: Counted, basis: Basis): Counted {
  if (!it.ruling || basis.to !== 'public') return it;
  const { verdict, why, draft } = it.ruling;
  const headline = ifPublic(draft?.headline, it, basis) ?? SOME_CHANGE;
  const reason = (verdict !== 'unanswered' && ifPublic(why, it, basis)) || REASONS[verdict];
  const shown = draft && { ...draft, headline, why: ifPublic(draft.why, it, basis) };
  return { ...it, ruling: { ...it.ruling, why: reason, draft: shown } };
}

/** The verdict, with the names that go with it. */
export function cleared(it: Counted, verdict: Weighed, basis: Basis): Cleared {
  const { id, by, fact, occurrences, ruling } = it;
  const { to, record, harness } = basis;
  const open = by === 'count' ? it.title : (it.certain?.title ?? publicTitle(it, verdict, basis));
  const own = it.title || open;
  // A checkout does not know whether what is committed in it will be public.
  const title = to === 'private' && by === 'model' ? unquoted(own, record.messages, harness) : open;
  // A marker is packed, so the words to redact must go before that.
  const hide = (text?: string | null): typeof text =>
    text && toRepository(text, harness).replaceAll(SECRET, '*');
  const signs = it.signs
    .filter((sign) => by === 'count' || isPublicSign(sign, it, basis))
    .map((sign) => ({ ...sign, command: hide(sign.command), output: hide(sign.output) }));
  const hashes = [...(fact ? [hashOf(fact)] : []), ...hashesOf(occurrences)];
  const identity = { id, title: toRepository(title, harness), signs, hashes };
  if (to !== 'public') return { ...verdict, title: own, cure: it.cure, identity };

  const shown = { ...verdict, title: open, cure: cureOf(it), identity };
  if (!shown.change?.isByModel || ifPublic(ruling?.draft?.headline, it, basis)) return shown;
  return { ...shown, change: { ...shown.change, headline: headlineOf(shown.change.edit) } };
}

function publicTitle(it: Counted, { change }: Weighed, basis: Basis): string {
  const { decisions = [], remembered = [] } = basis;
  if (it.occurrences.length === 0)
    return [...decisions, ...remembered].find(({ id }) => id === it.id)?.title || SOME_MISTAKE;
  const edit = change && !quotesSomeone(headlineOf(change.edit), basis) ? change.edit : undefined;
  return ifPublic(it.title, it, basis) ?? titleFrom(it.occurrences, edit);
}

/** A sentence of the model's, if it rests on CI logs and reviews alone, and repeats nobody. */
function ifPublic(text: string | undefined, { signs }: Counted, basis: Basis): string | undefined {
  // A marker can bring a weakness that another machine found in its sessions.
  const isOnGitHub = basis.ledger.isFromGitHub && signs.every((it) => it.among === 'CI failures');
  return isOnGitHub && text && !quotesSomeone(text, basis) ? text : undefined;
}

/** Only if it was seen to work after the failure. */
function cureOf({ cure, occurrences, certain }: Counted): string | undefined {
  if (!cure || certain) return cure;
  const next = callsAmong(occurrences.filter(isFailure)).flatMap((it) => it.next);
  return next.some(({ text, outcome }) => outcome === 'ok' && holds(text, cure)) ? cure : undefined;
}

/** Its texts are parts of a failure or of its cure, or tell nothing of a session. */
function isPublicSign(sign: Sign, it: Counted, grounds: Grounds): boolean {
  const { command, output, unless, folder } = sign;
  const isKnown = (text?: string | null): boolean => isCommonKnowledge(text ?? '', grounds.harness);
  // A commit's message is part of its command.
  if (quotesSomeone(command ?? '', grounds) || !isKnown(folder)) return false;
  if (!isKnown(unless) && !holds(cureOf(it) ?? '', unless ?? '')) return false;
  return occurrencesOf([sign], grounds.record).some(isFailure) || (!output && isKnown(command));
}

const spans = (texts: string[]): string => listed(texts.slice(0, 2).map((it) => `\`${it}\``));

/** What a diff does, in code's own words. */
export function headlineOf(edit: Edit): string {
  if (edit.kind === 'hook')
    return clip(ruleInWords(edit.rule), 90) + (edit.list ? ' (observing only)' : '');
  if (!isLineEdit(edit)) return 'change the instructions';
  if (edit.kind === 'add') return `add "${clip(edit.rule.replace(/\.$/, ''), 80)}"`;
  const [before, after] = [codeSpansIn(edit.before), codeSpansIn(edit.after)];
  const [gone, brought] = [difference(before, after), difference(after, before)];
  return gone[0] && brought[0]
    ? clip(`say ${spans(brought)}, not ${spans(gone)}`, 90)
    : `amend ${plural(partsOf(edit).length, 'line')}`;
}

function ruleInWords(rule: TestedRule): string {
  if ('block' in rule) return `block ${spans([rule.block])}`;
  if ('protect' in rule) return `protect ${spans(rule.protect)}`;
  if ('afterEdit' in rule) return `run ${spans([rule.afterEdit])} after an edit`;
  return `ask for ${spans(rule.require)} before ${spans([rule.before])}`;
}

/** A title in code's own words, from what failed or else from the change. */
export function titleFrom(occurrences: Occurrence[], edit?: Edit): string {
  const failures = occurrences.filter(isFailure).filter((it) => it.kind === 'ci' || it.call.output);
  const pattern = commonest(failures.map(({ quote }) => patternOf(quote)));
  const [first, ...others] = failures.filter(({ quote }) => patternOf(quote) === pattern);
  if (first) return asCandidate({ pattern: pattern ?? '', occurrences: [first, ...others] }).title;
  if (edit) return `Agents need this change: ${headlineOf(edit)}`;
  if (occurrences.length === 0 || occurrences.some(({ speaker }) => speaker !== 'person'))
    return SOME_MISTAKE;
  return `${occurrences.every(reviewOf) ? 'Reviewers' : 'People'} keep correcting the same thing`;
}

type Said = Pick<MessageOccurrence, 'quote' | 'speaker' | 'reply'>;

// Every text of a judgement is compared with the same messages.
const withheldIn = remembering((said: Said[]) => {
  const spoken = said.filter(({ speaker }) => speaker !== 'tool');
  const texts = spoken.flatMap(({ quote, reply }) => [quote, reply?.text ?? '']).map(lettersOf);
  return { each: new Set(texts), all: texts.join('\n') };
});

/** A text with `…` in place of each run of five of people's words, unless the harness has it too. */
export function unquoted(text: string, said: Said[], { files }: Harness): string {
  // The first `Intl.Segmenter` takes a while to make.
  if (said.length === 0) return text;
  const { each, all } = withheldIn(said);
  const isOpen = (run: string): boolean =>
    [...files.values()].some((it) => lettersOf(it).includes(run));
  const segments = new Intl.Segmenter('en', { granularity: 'word' }).segment(text);
  const words = [...segments].filter(({ isWordLike }) => isWordLike);
  const isQuoted = Array.from({ length: text.length }, () => false);
  for (const [place, { index: start }] of words.entries()) {
    // A message of three or four words is quoted only if all of it is.
    for (const [more, last] of words.slice(place + 2, place + QUOTED_WORDS).entries()) {
      const end = last.index + last.segment.length;
      const run = lettersOf(text.slice(start, end));
      const isWithheld = more + 3 < QUOTED_WORDS ? each.has(run) : all.includes(run);
      if (isWithheld && !isOpen(run)) isQuoted.fill(true, start, end);
    }
  }
  const gapAt = (at: number): string => (isQuoted[at - 1] ? '' : '…');
  return text.replace(/[^]/g, (it, at: number) => (isQuoted[at] ? gapAt(at) : it));
}

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');
}
