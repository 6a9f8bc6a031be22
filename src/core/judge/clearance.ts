import { toRepository } from '../door.ts';
import { unquoteFor } from '../gate/unquote.ts';
import { isCommonKnowledge } from '../gate/vouching.ts';
import type { Counted, Ledger } from '../ledger/entry.ts';
import { hashesOf, hashOf } from '../ledger/identity.ts';
import type { Ruling, Weakness } from '../ledger/weakness.ts';
import { callsAmong, isFailure } from '../record/occurrence.ts';
import { SECRET } from '../sessions/assignments.ts';
import { holds, occurrencesOf, type Sign } from '../signs.ts';
import type { Grounds } from './grounds.ts';
import { headlineOf, SOME_MISTAKE, titleFrom } from './titles.ts';
import type { Weighed } from './verdicts.ts';

// What a weakness may say to its reader. The model can retell a private prompt in any words, so in
// public none of its sentences are shown, unless all that it saw is on GitHub.

type Basis = Grounds & Pick<Ledger, 'isFromGitHub'>;

const REASONS: Record<Ruling['verdict'], string> = {
  tell: 'Run `harnessmith retro` in a checkout to see what to repair, and where. No line would help, and the advice may quote private sessions.',
  covered: 'The instructions say it already.',
  none: 'A line is not worth its cost.',
  change: '',
  unanswered: 'The model gave no verdict that I can use.',
};

/** An entry with only those words in its ruling that may be shown, since any may end up in a reason. */
export function withShownRuling(it: Counted, grounds: Basis): Counted {
  const { ruling } = it;
  if (!ruling || grounds.to !== 'public') return it;
  const { verdict, why, draft } = ruling;
  const shown = (text = ''): string | undefined => ifPublic(text, it, grounds);
  const headline = shown(draft?.headline) ?? 'prevent a mistake that recurs';
  return {
    ...it,
    ruling: {
      ...ruling,
      why: (verdict !== 'unanswered' && shown(why)) || REASONS[verdict],
      draft: draft && { ...draft, headline, why: shown(draft.why) },
    },
  };
}

/** The verdict, with the names that go with it. */
export function cleared(
  it: Counted,
  verdict: Weighed,
  grounds: Basis,
): Weighed & Pick<Weakness, 'title' | 'cure' | 'identity'> {
  const { id, fact, occurrences, ruling } = it;
  const { to, record, harness } = grounds;
  const unquote = unquoteFor(record.messages, harness);
  const open = publicTitle(it, verdict, grounds);
  const own = it.title || open;
  // A marker is packed, so the words to redact must go before that.
  const hide = (text?: string | null): typeof text =>
    text && toRepository(text, harness).replaceAll(SECRET, '*');
  const identity = {
    id,
    // A checkout does not know whether what is committed in it will be public.
    title: toRepository(to === 'private' && it.by === 'model' ? unquote(own) : open, harness),
    signs: it.signs
      .filter((sign) => it.by === 'count' || isPublicSign(sign, it, grounds))
      .map((sign) => ({ ...sign, command: hide(sign.command), output: hide(sign.output) })),
    hashes: [...(fact ? [hashOf(fact)] : []), ...hashesOf(occurrences)],
  };
  if (to !== 'public') return { ...verdict, title: own, cure: it.cure, identity };
  const names = { title: open, cure: cureOf(it), identity };
  if (!verdict.change?.isByModel || ifPublic(ruling?.draft?.headline ?? '', it, grounds))
    return { ...verdict, ...names };
  const change = { ...verdict.change, headline: headlineOf(verdict.change.edit) };
  return { ...verdict, ...names, change };
}

function publicTitle(it: Counted, { change }: Weighed, grounds: Basis): string {
  const { id, by, title, certain, occurrences } = it;
  const { decisions = [], remembered = [], record, harness } = grounds;
  if (by === 'count') return title;
  const known = [...decisions, ...remembered].find((other) => other.id === id)?.title;
  if (occurrences.length === 0) return certain?.title ?? (known || SOME_MISTAKE);
  const edit = change?.edit;
  const isQuoting =
    edit && unquoteFor(record.messages, harness)(headlineOf(edit)) !== headlineOf(edit);
  return (
    certain?.title ??
    ifPublic(title, it, grounds) ??
    titleFrom(occurrences, isQuoting ? undefined : edit)
  );
}

/** A sentence of the model's, if it rests on CI logs and reviews alone, and repeats nobody. */
function ifPublic(text: string, it: Counted, grounds: Basis): string | undefined {
  const { record, harness, isFromGitHub } = grounds;
  // A marker can bring a weakness that another machine found in its sessions.
  const isOnGitHub = isFromGitHub && it.signs.every(({ among }) => among === 'CI failures');
  return isOnGitHub && text && unquoteFor(record.messages, harness)(text) === text
    ? text
    : undefined;
}

/** Only if it was seen to work after the failure. */
function cureOf({ cure, occurrences, certain }: Counted): string | undefined {
  const next = callsAmong(occurrences.filter(isFailure)).flatMap((it) => it.next);
  const isSeen = next.some(({ text, outcome }) => outcome === 'ok' && holds(text, cure ?? ''));
  return isSeen || certain ? cure : undefined;
}

/** Its texts are parts of a failure or of its cure, or tell nothing of a session. */
function isPublicSign(sign: Sign, it: Counted, grounds: Grounds): boolean {
  const { record, harness } = grounds;
  const { command, output, unless, folder } = sign;
  const isKnown = (text?: string | null): boolean => !text || isCommonKnowledge(text, grounds);
  const hasFailed = occurrencesOf([sign], record).some(isFailure);
  const isCure = (): boolean => holds(cureOf(it) ?? '', unless ?? '');
  // A commit's message is part of its command.
  const isQuoting = unquoteFor(record.messages, harness)(command ?? '') !== (command ?? '');
  return (
    !isQuoting &&
    (hasFailed || (!output && isKnown(command))) &&
    (isKnown(unless) || isCure()) &&
    isKnown(folder)
  );
}
