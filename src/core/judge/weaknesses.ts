import { compareText } from '../base/lists.ts';
import { type Counted, idsOf, isPartOfEntry, type Ledger } from '../ledger/entry.ts';
import { keysFor } from '../ledger/ledger.ts';
import { wait, type Weakness, WORTHS } from '../ledger/weakness.ts';
import { countSources } from '../record/occurrence.ts';
import { recencyOf } from '../signs.ts';
import { cleared, withShownRuling } from './clearance.ts';
import type { Grounds } from './grounds.ts';
import { verdictOn } from './verdicts.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];

/** The ledger's entries that recur or that people know of, each with its counts and its verdict. Best first. */
export async function weaknessesOf(
  all: Counted[],
  grounds: Grounds,
  ledger: Ledger,
): Promise<Weakness[]> {
  const { record, decisions = [], remembered = [] } = grounds;
  const basis = { ...grounds, isFromGitHub: ledger.isFromGitHub };
  const known = [...decisions, ...remembered].map(({ id }) => id);
  const judged = all.filter((it) => (it.ruling ?? it.certain) && recurs(it, grounds));

  const ranked: [order: number[], Weakness][] = [];
  for (const it of all) {
    const { id, by, signs, labelledTo, occurrences } = it;
    // What only repeats a weakness that has a verdict is not listed twice.
    const isListed =
      judged.includes(it) ||
      (recurs(it, grounds) && !judged.some((other) => isPartOfEntry(it, other)));
    if (!isListed && !idsOf(it).some((own) => known.includes(own))) continue;
    const verdict = isListed
      ? await verdictOn(withShownRuling(it, basis), grounds, ledger)
      : wait('routine', 'It does not recur, or is listed under another id.');
    const weakness = {
      ...cleared(it, verdict, basis),
      ...recencyOf(occurrences, record),
      id,
      by,
      signs,
      labelledTo,
      occurrences,
      sources: countSources(occurrences),
      keys: keysFor(it, all, decisions, verdict.change?.edit),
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

/** What can be prevented, then what is worth most, then the editor's order, then what is commonest. Routine comes last, and a move after every other change. */
function orderOf(
  { verdict, state, sources, worth = 'low', change }: Weakness,
  { ruling, certain }: Counted,
): number[] {
  const rank = ruling && ruling.verdict !== 'unanswered' ? ruling.rank : Number.MAX_SAFE_INTEGER;
  return [
    VERDICTS.indexOf(verdict),
    ...[state === 'routine', sources === 0, certain?.draft?.move, !ruling && !certain].map((it) =>
      it ? 1 : 0,
    ),
    ...(verdict === 'wait' ? [0, 0] : [WORTHS.indexOf(worth), rank]),
    // Mending the line at fault is surer than adding one.
    -sources * (change?.edit.kind === 'amend' ? 2 : 1),
  ];
}
