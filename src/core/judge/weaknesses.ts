import { compareText } from '../base/lists.ts';
import { type Unquote, unquoteFor } from '../gate/unquote.ts';
import { type Counted, idsOf, isPartOfEntry, type Ledger } from '../ledger/entry.ts';
import { hashesOf, hashOf } from '../ledger/identity.ts';
import { keysFor } from '../ledger/ledger.ts';
import { wait, type Weakness, WORTHS } from '../ledger/weakness.ts';
import { countSources, type Occurrence, wentWrong } from '../record/occurrence.ts';
import { occurrencesOf, recencyOf, type Sign } from '../signs.ts';
import type { Grounds } from './grounds.ts';
import { verdictOn, type Weighed } from './verdicts.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];

/** The ledger's entries that recur or that people know of, each with its counts and its verdict. Best first. */
export async function weaknessesOf(
  all: Counted[],
  grounds: Grounds,
  ledger: Ledger,
): Promise<Weakness[]> {
  const { record, harness, decisions = [], remembered = [], quotesPeople } = grounds;
  const unquote = unquoteFor(record.messages, harness, quotesPeople);
  const known = [...decisions, ...remembered].map(({ id }) => id);
  const judged = all.filter((it) => (it.ruling ?? it.certain) && recurs(it, grounds));

  const ranked: [order: number[], Weakness][] = [];
  for (const it of all) {
    const { id, by, signs, cure, labelledTo, occurrences } = it;
    // What only repeats a weakness that has a verdict is not listed twice.
    const isListed =
      judged.includes(it) ||
      (recurs(it, grounds) && !judged.some((other) => isPartOfEntry(it, other)));
    if (!isListed && !idsOf(it).some((own) => known.includes(own))) continue;
    const verdict = isListed
      ? await verdictOn(it, grounds, ledger)
      : wait('routine', 'It does not recur, or is listed under another id.');
    const weakness = {
      ...withoutQuotes(verdict, unquote),
      ...recencyOf(occurrences, record),
      id,
      by,
      signs,
      cure,
      labelledTo,
      occurrences,
      sources: countSources(occurrences),
      title: by === 'model' ? unquote(it.title) : it.title,
      keys: keysFor(it, all, decisions, verdict.change?.edit),
      identity: identityOf(it, grounds),
    };
    ranked.push([orderOf(weakness, it), weakness]);
  }
  const compare = (a: number[], b: number[]): number =>
    a.map((it, index) => it - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked
    .sort(([a, x], [b, y]) => compare(a, b) || compareText(x.id, y.id))
    .map(([, it]) => it);
}

/** It was seen twice, or is asked about, or takes no session to know. */
function recurs(
  { id, by, occurrences, certain }: Counted,
  { record, isWanted, isOneSession }: Grounds,
): boolean {
  const count = record.sessionCount === 1 ? occurrences.length : countSources(occurrences);
  const isAskedAbout = isWanted?.(id) || (isOneSession && by === 'model');
  return count >= (isAskedAbout ? 1 : 2) || certain?.occurrences?.length === 0;
}

function withoutQuotes(it: Weighed, unquote: Unquote): Weighed {
  if (!it.change) return { ...it, reason: unquote(it.reason) };
  const { headline, why, isByModel } = it.change;
  const words = isByModel && { headline: unquote(headline), why: why && unquote(why) };
  return { ...it, change: { ...it.change, ...words } };
}

/** Without any words of the model's that may be a person's. A commit's message can hold those too. */
function identityOf(
  { id, by, title, signs, fact, occurrences }: Counted,
  { record, harness }: Grounds,
): Weakness['identity'] {
  const hashes = [...(fact ? [hashOf(fact)] : []), ...hashesOf(occurrences)];
  if (by !== 'model') return { id, title, signs, hashes };
  const unquote = unquoteFor(record.messages, harness, false);
  const isPublic = (sign: Sign): boolean => {
    const typed = `${sign.command ?? ''} ${sign.unless ?? ''}`;
    // Of what a call prints, only an error may be quoted.
    const isShown = (it: Occurrence): boolean =>
      !sign.output || it.kind !== 'call' || wentWrong(it.call);
    return unquote(typed) === typed && occurrencesOf([sign], record).some(isShown);
  };
  return { id, title: unquote(title), signs: signs.filter(isPublic), hashes };
}

/** What can be prevented, then what is worth most, then the editor's order, then what is commonest. Routine comes last. */
function orderOf(
  { verdict, state, sources, worth = 'low', change }: Weakness,
  { ruling, certain }: Counted,
): number[] {
  const rank = ruling && ruling.verdict !== 'unanswered' ? ruling.rank : Number.MAX_SAFE_INTEGER;
  return [
    VERDICTS.indexOf(verdict),
    ...[state === 'routine', sources === 0, !ruling && !certain].map(Number),
    ...(verdict === 'wait' ? [0, 0] : [WORTHS.indexOf(worth), rank]),
    // Mending the line at fault is surer than adding one.
    -sources * (change?.edit.kind === 'amend' ? 2 : 1),
  ];
}
