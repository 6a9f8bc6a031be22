import { toRepository } from '../door.ts';
import { unquoted } from '../gate/unquote.ts';
import { isCommonKnowledge } from '../gate/vouching.ts';
import type { Counted, Ledger } from '../ledger/entry.ts';
import { hashesOf, hashOf } from '../ledger/identity.ts';
import type { Ruling, Verdict, Weakness } from '../ledger/weakness.ts';
import { callsAmong, isFailure } from '../record/occurrence.ts';
import { SECRET } from '../sessions/assignments.ts';
import { holds, occurrencesOf, type Sign } from '../signs.ts';
import type { Grounds } from './grounds.ts';
import { headlineOf, SOME_MISTAKE, titleFrom } from './titles.ts';

// What a weakness may say to its reader. The model can retell a private prompt in any words, so in
// public none of its sentences are shown, unless all that it saw is on GitHub.

export type Basis = Grounds & { ledger: Ledger };
export type Weighed = Verdict & Pick<Weakness, 'worth' | 'saidAt' | 'isReplayed'>;
type Cleared = Weighed & Pick<Weakness, 'title' | 'cure' | 'identity'>;

export const SOME_CHANGE = 'prevent a mistake that recurs';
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
  return (
    // A commit's message is part of its command.
    !quotesSomeone(command ?? '', grounds) &&
    (occurrencesOf([sign], grounds.record).some(isFailure) || (!output && isKnown(command))) &&
    (isKnown(unless) || holds(cureOf(it) ?? '', unless ?? '')) &&
    isKnown(folder)
  );
}
