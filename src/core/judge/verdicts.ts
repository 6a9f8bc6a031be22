import { sortBy, uniq } from 'es-toolkit';
import { sentences } from '../base/layout.ts';
import { checkedChange } from '../gate/gate.ts';
import { orRefusal, Refusal } from '../gate/limits.ts';
import { type Harness, linesIn, placeOf, textsAt } from '../harness/harness.ts';
import { sessionsUnder } from '../harness/line-age.ts';
import { wayBackFrom } from '../harness/move.ts';
import { codeSpansIn } from '../harness/outline.ts';
import type { Certain, Counted, Ledger } from '../ledger/ledger.ts';
import { idsOf, isPartOfEntry, keysFor } from '../ledger/ledger.ts';
import { type Change, type Draft, hashOf, hashOfEdit, isTooMild } from '../ledger/weakness.ts';
import { type NoChange, outcomeOfReplay, type Ruling, type SaidAt } from '../ledger/weakness.ts';
import { tell, wait, type Weakness, WORTHS } from '../ledger/weakness.ts';
import { countSources } from '../record/occurrence.ts';
import { recencyOf } from '../signs.ts';
import { type Basis, cleared, quotesSomeone, type Weighed, withShownRuling } from './clearance.ts';
import { isRoutine } from './counts.ts';
import { type Grounds, harnessHash, hasEnoughEvidence, ifStopped } from './grounds.ts';

type Ranked = [Weakness, Counted];
type Drafted = { draft: Draft; saidAt?: SaidAt };
type Gating = Promise<Change | Refusal>;

const READY = { verdict: 'change', state: 'ready' } as const;
const ONE_PERSONS =
  'Ask the team whether it is a rule: only one person keeps saying it. If not, it belongs in their personal instructions.';

/** The ledger's entries that recur or that people know of, each with its counts and its verdict. Best first. */
export async function weaknessesOf(all: Counted[], basis: Basis): Promise<Weakness[]> {
  const { record, decisions = [], remembered = [] } = basis;
  const known = [...decisions, ...remembered].map(({ id }) => id);
  const judged = all.filter((it) => (it.ruling ?? it.certain) && recurs(it, basis));
  const ranked: Ranked[] = [];
  for (const it of all) {
    const { id, by, signs, labelledTo, occurrences } = it;
    // What only repeats a weakness that has a verdict is not listed twice.
    const isRepeat = !judged.includes(it) && judged.some((other) => isPartOfEntry(it, other));
    const isListed = recurs(it, basis) && !isRepeat;
    if (!isListed && !idsOf(it).some((own) => known.includes(own))) continue;
    const verdict = isListed
      ? await verdictOn(withShownRuling(it, basis), basis)
      : wait('routine', 'It does not recur, or is listed under another id.');
    const keys = keysFor(it, all, decisions, verdict.change?.edit);
    const counts = { sources: countSources(occurrences), ...recencyOf(occurrences, record) };
    const own = { id, by, signs, labelledTo, occurrences, keys };
    ranked.push([{ ...cleared(it, verdict, basis), ...counts, ...own }, it]);
  }
  return sortBy(ranked, ORDER).map(([it]) => it);
}

/** What can be prevented, then what is worth most, then the editor's order, then what is commonest. */
const ORDER: ((it: Ranked) => unknown)[] = [
  ([{ verdict }]) => ['change', 'tell', 'wait'].indexOf(verdict),
  ([{ state }]) => state === 'routine',
  ([{ sources }]) => sources === 0,
  ([, { certain }]) => Boolean(certain?.draft?.move),
  ([, { ruling, certain }]) => !ruling && !certain,
  ([{ verdict, worth = 'low' }]) => verdict !== 'wait' && WORTHS.indexOf(worth),
  ([{ verdict }, { ruling }]) =>
    verdict === 'wait' || !ruling || ruling.verdict === 'unanswered' ? Infinity : ruling.rank,
  // Mending the line at fault is surer than adding one.
  ([{ sources, change }]) => -sources * (change?.edit.kind === 'amend' ? 2 : 1),
  ([{ id }]) => id,
];

/** It was seen twice, or is asked about, or takes no session to know. */
function recurs({ id, by, occurrences, certain }: Counted, grounds: Grounds): boolean {
  const count = grounds.record.sessionCount === 1 ? occurrences.length : countSources(occurrences);
  const isAskedAbout = grounds.isWanted?.(id) || (grounds.isOneSession && by === 'model');
  return count >= (isAskedAbout ? 1 : 2) || certain?.occurrences?.length === 0;
}

/** Applies a stored ruling, or a certain fact, to today's counts and files. */
async function verdictOn(it: Counted, basis: Basis): Promise<Weighed> {
  const { harness, isWanted } = basis;
  const { ruling, certain } = it;
  // The editor's verdict goes first, unless it has none that holds, or code knows that the mistake is over.
  const ruled = ruling && (await byRuling(it, ruling, basis));
  const { state } = certain?.instead ?? {};
  const isNewlyCovered = state === 'covered' && ruling?.harness !== harnessHash(harness);
  const isOver = state === 'stopped' || isNewlyCovered;
  const isByCode = certain && (!ruled || ruled.state === 'no fix' || isOver);
  const usual = isByCode ? await byCertainty(it, certain, basis) : ruled;
  const judged = (await byMovingBack(it, basis)) ?? usual;
  if (!judged) return byCount(it, basis);
  if (judged.verdict === 'wait' || isWanted?.(it.id)) return judged;

  const { worth = 'medium', saidAt } = judged;
  const isEnough = hasEnoughEvidence(it, isByCode ? { ...basis, isOneSession: false } : basis);
  if (!isEnough && certain?.occurrences?.length !== 0) return { ...tooFew(harness), worth };
  const tooLow = sentences('It is not worth a pull request.', ruling?.why);
  const tooMild = worth === 'low' ? tooLow : 'The settings ask for nothing milder than major.';
  if (isTooMild(worth, harness.settings)) return { ...wait('slight', tooMild), worth };
  const stopped = !isByCode && judged.change && ifStopped(it, basis);
  if (stopped) return stopped;
  if (isOnePersons(it, basis)) return { ...tell(ONE_PERSONS), worth, saidAt };
  return harness.settings.replay ? afterReplay(judged, basis.ledger) : judged;
}

/** Nobody has judged it, so nothing is advised. */
function byCount(it: Counted, basis: Basis): NoChange {
  const { surveyed } = basis.ledger;
  const wasPassedOver = it.signs.some(({ output }) => surveyed?.counts[hashOf(output ?? '')]);
  if (it.by === 'count' && (wasPassedOver || isRoutine(it.occurrences)))
    return wait('routine', "It is part of any agent's work.");
  const isEnough = hasEnoughEvidence(it, basis) || basis.isWanted?.(it.id);
  return isEnough ? wait('no fix', 'It is only counted.') : tooFew(basis.harness);
}

function isOnePersons({ occurrences }: Counted, { record: { people } }: Grounds): boolean {
  const askers = occurrences.map((it) => it.speaker === 'person' && people.get(it.session.id));
  const [asker, ...others] = uniq(askers);
  if (!asker || others.length > 0) return false;
  return [...people.values()].some((it) => it && it !== asker);
}

function tooFew({ settings }: Harness): NoChange {
  return wait('slight', `It takes ${settings.threshold} independent sessions or changes to act.`);
}

async function byRuling(it: Counted, ruling: Ruling, grounds: Grounds): Promise<Weighed> {
  const { verdict, why, worth, draft, namedBy = 0 } = ruling;
  const { harness } = grounds;
  const saidAt = whereIs(ruling.saidAt, harness);
  if (verdict === 'tell') return { ...tell(why), worth, saidAt };
  if (verdict === 'covered') return { ...wait('covered', why), saidAt };
  if (!draft) return { ...wait(verdict === 'none' ? 'slight' : 'no fix', why), saidAt };

  const written = (draft.addition?.rule ?? draft.amendments?.[0]?.after)?.trim();
  const place = linesIn(harness.files).find(({ line }) => written && line.text.includes(written));
  const change = await gated({ ...ruling, draft }, it, grounds);
  if ((place && change instanceof Refusal) || linesNamingAll(draft, harness) > namedBy)
    return { ...wait('covered', 'The instructions say it now.'), saidAt: place && placeOf(place) };
  if (change instanceof Refusal)
    return { ...refused("The model's change", change, grounds), worth };
  return { ...READY, change: { ...change, isByModel: true }, worth, saidAt };
}

async function byCertainty(it: Counted, certain: Certain, grounds: Grounds): Promise<Weighed> {
  const saidAt = whereIs(certain.saidAt, grounds.harness);
  if (!certain.draft) return { ...certain.instead, saidAt };
  const change = await gated(certain, it, grounds);
  if (!(change instanceof Refusal)) return { ...READY, change, saidAt, worth: 'medium' };
  return { ...refused('The only change found', change, grounds), saidAt };
}

/** A mistake that began after a section was moved, against what that section says, brings it back. */
async function byMovingBack(it: Counted, grounds: Grounds): Promise<Weighed | undefined> {
  const { record, harness } = grounds;
  const { verdict, saidAt, worth } = it.ruling ?? {};
  const move = saidAt && verdict !== 'none' && wayBackFrom(saidAt.path, harness);
  if (!move || verdict === 'covered') return undefined;
  const pointer = { path: move.path, line: { text: move.pointer } };
  const later = (await sessionsUnder(pointer, record.sessions, harness)).map(({ id }) => id);
  const since = countSources(it.occurrences.filter(({ session }) => later.includes(session.id)));
  const { threshold } = harness.settings;
  // If it was as common with the section loaded, loading it again is no cure.
  if (since < threshold || countSources(it.occurrences) - since >= threshold) return undefined;
  const headline = `always load "${move.heading}" again`;
  const why = `\`${move.to}\` says the right thing, and agents have got it wrong since it is loaded only on demand.`;
  const change = await gated({ draft: { headline, why, move } }, it, grounds);
  return change instanceof Refusal ? undefined : { ...READY, change, worth };
}

/** A refusal may name a command of a session's, or repeat the model's words. */
function refused(subject: string, { fault, instead }: Refusal, { to }: Grounds): NoChange {
  const shown = to === 'public' ? 'not pass my checks' : fault;
  return instead ?? wait('no fix', `${subject} would ${shown}.`);
}

/** A hook that enforces a written requirement is tried only on the sessions that had the line. */
export async function gated({ draft, saidAt }: Drafted, it: Counted, grounds: Grounds): Gating {
  const { record, harness, to } = grounds;
  const triedOn =
    saidAt && draft.hook && 'require' in draft.hook.rule
      ? await sessionsUnder({ path: saidAt.path, line: saidAt }, record.sessions, harness)
      : undefined;
  // A certain fact is its own proof, also for a line with other arguments than were seen.
  const witness = draft === it.certain?.draft && !draft.hook ? undefined : record;
  const isWithheld = (text: string): boolean => to === 'public' && quotesSomeone(text, grounds);
  const subject = { harness, occurrences: it.occurrences, record: witness, isWithheld };
  return orRefusal(() => checkedChange(draft, subject, triedOn));
}

/** How many lines name every command and path of a new line. */
export function linesNamingAll({ addition }: Draft, { files }: Harness): number {
  const names = codeSpansIn(addition?.rule ?? '');
  if (names.length === 0) return 0;
  return linesIn(files).filter(({ line }) => names.every((it) => line.text.includes(it))).length;
}

function whereIs(saidAt: SaidAt | undefined, harness: Harness): string | undefined {
  const places = saidAt && linesIn(textsAt([saidAt.path], harness), ['prose', 'code', 'heading']);
  const place = places?.find(({ line }) => line.text === saidAt?.text);
  return place && placeOf(place);
}

function afterReplay(judged: Weighed, { replays = [] }: Ledger): Weighed {
  const { change } = judged;
  const replay = change && replays.findLast(({ basis }) => basis === hashOfEdit(change.edit));
  if (!change || !replay) return judged;
  const { result } = replay;
  if (!result || outcomeOfReplay(result) !== 'rejects')
    return { ...judged, isReplayed: true, change: { ...change, replay: result } };
  const reason = `A line would not be enough: in a replay, the mistake came back at ${result.mistake.with} of ${result.mistake.moments} moments in spite of it. Remove the trap itself, or add a check that catches it.`;
  return tell(reason);
}
