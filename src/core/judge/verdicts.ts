import { sentences } from '../base/layout.ts';
import { compareText, unique } from '../base/lists.ts';
import { checkedChange } from '../gate/gate.ts';
import { orRefusal, Refusal } from '../gate/refusal.ts';
import { unquoteFor } from '../gate/unquote.ts';
import { type Harness, textsAt } from '../harness/harness.ts';
import { sessionsUnder } from '../harness/line-age.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import { type Certain, type Counted, isPartOfEntry, type Ledger } from '../ledger/entry.ts';
import { hashesOf, hashOf, hashOfEdit } from '../ledger/identity.ts';
import { keysFor } from '../ledger/ledger.ts';
import { outcomeOfReplay } from '../ledger/replays.ts';
import {
  type Change,
  type Draft,
  isTooMild,
  type NoChange,
  type Ruling,
  type SaidAt,
  tell,
  type Verdict,
  wait,
  type Weakness,
  WORTHS,
} from '../ledger/weakness.ts';
import { countSources } from '../record/occurrence.ts';
import { recencyOf, type Sign } from '../signs.ts';
import { isRoutine } from './counts.ts';
import { type Grounds, harnessHash, hasEnoughEvidence, subjectOfGate } from './grounds.ts';

const VERDICTS: Weakness['verdict'][] = ['change', 'tell', 'wait'];
const ONE_PERSONS =
  'Of the people who upload sessions, only one keeps saying this. It belongs in their personal instructions, unless the team agrees.';

const LISTED_ELSEWHERE = {
  verdict: 'wait',
  state: 'routine',
  reason: 'It is listed under another id.',
  change: undefined,
} as const;

type Weighed = Verdict & Pick<Weakness, 'worth' | 'saidAt' | 'isReplayed'>;

/** Applies the stored rulings and the certain facts to today's counts and files. Best first. */
export async function weaknessesOf(
  all: Counted[],
  grounds: Grounds,
  ledger: Ledger,
): Promise<Weakness[]> {
  const { record, harness, decisions = [], remembered = [], isWanted, quotesPeople } = grounds;
  const unquote = unquoteFor(record.messages, harness, quotesPeople);
  const isKnown = ({ id, aliases }: Counted): boolean =>
    [...decisions, ...remembered].some((it) => it.id === id || aliases.includes(it.id));
  const recurs = ({ occurrences }: Counted): boolean =>
    (record.sessionCount === 1 ? occurrences.length : countSources(occurrences)) > 1;
  const isListed = (it: Counted): boolean =>
    recurs(it) ||
    it.certain?.occurrences?.length === 0 ||
    (it.occurrences.length > 0 &&
      Boolean(isWanted?.(it.id) || (grounds.isOneSession && it.by === 'model')));

  const ranked: [Weakness, Counted][] = [];
  for (const it of all.filter((entry) => isListed(entry) || isKnown(entry))) {
    const { id, by, signs, cure, labelledTo, occurrences } = it;
    const judged = isListed(it)
      ? await verdictOn(it, grounds, ledger)
      : wait('routine', 'The record does not show it recur.');
    const title = by === 'model' ? unquote(it.title) : it.title;
    const verdict: Weighed = judged.change
      ? {
          ...judged,
          change: {
            ...judged.change,
            headline: unquote(judged.change.headline),
            why: judged.change.why && unquote(judged.change.why),
          },
        }
      : { ...judged, reason: unquote(judged.reason) };
    const keys = keysFor(it, all, decisions, judged.change?.edit);
    const counts = {
      occurrences,
      sources: countSources(occurrences),
      ...recencyOf(occurrences, record),
    };
    ranked.push([
      {
        ...verdict,
        id,
        keys,
        title,
        by,
        signs,
        cure,
        labelledTo,
        ...counts,
        identity: identityOf(it, grounds),
      },
      it,
    ]);
  }
  ranked.sort(byMerit);

  // What only repeats a weakness that has a verdict is not listed twice.
  const hasVerdict = ({ ruling, certain }: Counted): boolean => Boolean(ruling ?? certain);
  return ranked
    .flatMap(([weakness, it]): [Weakness, Counted][] => {
      const isRepeat =
        !hasVerdict(it) &&
        ranked.some(([, other]) => hasVerdict(other) && isPartOfEntry(it, other));
      if (!isRepeat) return [[weakness, it]];
      return isKnown(it) ? [[{ ...weakness, ...LISTED_ELSEWHERE }, it]] : [];
    })
    .sort(byMerit)
    .map(([weakness]) => weakness);
}

/** With a title and signs only as far as they repeat nobody's words. */
function identityOf(
  { id, title, signs, fact, occurrences }: Counted,
  { record, harness }: Grounds,
): Weakness['identity'] {
  const unquote = unquoteFor(record.messages, harness, false);
  const isQuotable = ({ command, output }: Sign): boolean =>
    [command, output].every((it) => !it || unquote(it) === it);
  const hashes = [...(fact ? [hashOf(fact)] : []), ...hashesOf(occurrences)];
  return { id, title: unquote(title), signs: signs.filter(isQuotable), hashes };
}

async function verdictOn(it: Counted, grounds: Grounds, ledger: Ledger): Promise<Weighed> {
  const { harness, record, isWanted } = grounds;
  const { ruling, certain, occurrences } = it;
  // The editor's verdict goes first. Where it has none that holds, what is certain stands.
  const ruled = ruling && (await byRuling(it, ruling, grounds));
  const isSound =
    ruled &&
    ruled.state !== 'no fix' &&
    !(certain?.instead?.state === 'covered' && ruling.harness !== harnessHash(harness));
  const judged = isSound || !certain ? ruled : await byCertainty(it, certain, grounds);
  if (!judged) {
    const wasPassedOver =
      it.by === 'count' &&
      it.signs.some(({ output }) => ledger.surveyed?.counts[hashOf(output ?? '')]);
    if (it.by === 'count' && (wasPassedOver || isRoutine(occurrences)))
      return wait('routine', "It is part of any agent's work.");
    return hasEnoughEvidence(it, grounds) || isWanted?.(it.id)
      ? wait('no fix', 'It is only counted.')
      : tooFew(harness);
  }
  if (judged.verdict === 'wait' || isWanted?.(it.id)) return judged;

  const { worth = 'medium', saidAt } = judged;
  const hasEnough =
    judged === ruled
      ? hasEnoughEvidence(it, grounds)
      : occurrences.length === 0 || countSources(occurrences) >= harness.settings.threshold;
  if (!hasEnough) return { ...tooFew(harness), worth };
  if (isTooMild(worth, harness.settings)) {
    const reason =
      worth === 'low'
        ? sentences('It is not worth a pull request.', ruling?.why)
        : 'The settings ask for nothing milder than major.';
    return { ...wait('slight', reason), worth };
  }
  const askers = unique(
    occurrences.map(
      ({ session, speaker }) => speaker === 'person' && record.people.get(session.id),
    ),
  );
  const people = unique([...record.people.values()].filter(Boolean));
  if (askers.length === 1 && askers[0] && people.length > 1)
    return { ...tell(ONE_PERSONS), worth, saidAt };
  return afterReplay(judged, ledger, harness);
}

function tooFew({ settings }: Harness): NoChange {
  return wait('slight', `It takes ${settings.threshold} independent sessions or changes to act.`);
}

async function byRuling(it: Counted, ruling: Ruling, grounds: Grounds): Promise<Weighed> {
  const { verdict, why, worth, draft, namedBy = 0 } = ruling;
  const { harness } = grounds;
  const saidAt = whereIs(ruling.saidAt, harness);
  if (verdict === 'tell') return { ...tell(why), worth, saidAt };
  if (!draft)
    return {
      ...wait(
        ({ covered: 'covered', none: 'slight' } as const)[verdict as 'none'] ?? 'no fix',
        why,
      ),
      saidAt,
    };

  const written = draft.addition?.rule ?? draft.amendments?.[0]?.after;
  const line =
    written && linesIn(harness.files).find((place) => place.line.text.includes(written.trim()));
  const change = await gated(draft, it, ruling.saidAt, grounds);
  const isWritten = (line && change instanceof Refusal) || linesNamingAll(draft, harness) > namedBy;
  if (isWritten)
    return {
      ...wait('covered', 'The instructions say it now.'),
      saidAt: line ? placeOf(line) : undefined,
    };
  if (change instanceof Refusal)
    return {
      ...(change.instead ?? wait('no fix', `The model's change would ${change.fault}.`)),
      worth,
    };
  return {
    verdict: 'change',
    state: 'ready',
    change: { ...change, isByModel: true },
    worth,
    saidAt,
  };
}

async function byCertainty(it: Counted, certain: Certain, grounds: Grounds): Promise<Weighed> {
  const saidAt = whereIs(certain.saidAt, grounds.harness);
  if (!certain.draft) return { ...certain.instead, saidAt };
  const change = await gated(certain.draft, it, certain.saidAt, grounds);
  if (change instanceof Refusal)
    return {
      ...(change.instead ?? wait('no fix', `The only change found would ${change.fault}.`)),
      saidAt,
    };
  return { verdict: 'change', state: 'ready', change, saidAt, worth: 'medium' };
}

/** A hook that enforces a written requirement is tried only on the sessions that had the line. */
export async function gated(
  draft: Draft,
  it: Counted,
  saidAt: SaidAt | undefined,
  grounds: Grounds,
): Promise<Change | Refusal> {
  const { record, harness } = grounds;
  const isGate = saidAt && draft.hook && 'require' in draft.hook.rule;
  const triedOn = isGate
    ? await sessionsUnder({ path: saidAt.path, line: saidAt }, record.sessions, harness)
    : undefined;
  const change = orRefusal(() => checkedChange(draft, subjectOfGate(it, grounds), triedOn));
  const isObserving = !(change instanceof Refusal) && 'list' in change.edit && change.edit.list;
  return isObserving ? { ...change, headline: `${change.headline} (observing only)` } : change;
}

/** How many lines name every command and path of a new line. */
export function linesNamingAll({ addition }: Draft, { files }: Harness): number {
  const names = codeSpansIn(addition?.rule ?? '');
  return names.length === 0
    ? 0
    : linesIn(files).filter(({ line }) => names.every((it) => line.text.includes(it))).length;
}

function whereIs(saidAt: SaidAt | undefined, harness: Harness): string | undefined {
  const place =
    saidAt &&
    linesIn(textsAt([saidAt.path], harness), ['prose', 'code', 'heading']).find(
      ({ line }) => line.text === saidAt.text,
    );
  return place && placeOf(place);
}

function afterReplay(judged: Weighed, { replays = [] }: Ledger, { settings }: Harness): Weighed {
  const { change } = judged;
  const replay =
    change && settings.replay && replays.findLast(({ basis }) => basis === hashOfEdit(change.edit));
  if (!change || !replay) return judged;
  const { result } = replay;
  if (!result || outcomeOfReplay(result) !== 'rejects')
    return { ...judged, isReplayed: true, change: { ...change, replay: result } };
  const { mistake } = result;
  return tell(
    `A line would not be enough: in a replay, the mistake came back at ${mistake.with} of ${mistake.moments} moments in spite of it. Remove the trap itself, or add a check that catches it.`,
  );
}

/** What can be prevented, then what is worth most, then the editor's order, then what is commonest. Routine comes last. */
function byMerit([a, ofA]: [Weakness, Counted], [b, ofB]: [Weakness, Counted]): number {
  const order = (it: Weakness, { ruling, certain }: Counted): number[] => [
    VERDICTS.indexOf(it.verdict),
    Number(it.state === 'routine'),
    Number(it.sources === 0),
    Number(!ruling && !certain),
    it.verdict === 'wait' ? 0 : WORTHS.indexOf(it.worth ?? 'low'),
    it.verdict === 'wait' ? 0 : ruling && ruling.verdict !== 'unanswered' ? ruling.rank : 1000,
    // Mending the line at fault is surer than adding one.
    -it.sources * (it.change?.edit.kind === 'amend' ? 2 : 1),
  ];
  const [first, second] = [order(a, ofA), order(b, ofB)];
  return (
    first.map((value, index) => value - (second[index] ?? 0)).find(Boolean) ??
    compareText(a.id, b.id)
  );
}
