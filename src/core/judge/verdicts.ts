import { uniq } from 'es-toolkit';
import { sentences } from '../base/layout.ts';
import { checkedChange } from '../gate/gate.ts';
import { orRefusal, Refusal } from '../gate/refusal.ts';
import { type Harness, textsAt } from '../harness/harness.ts';
import { sessionsUnder } from '../harness/line-age.ts';
import { wayBackFrom } from '../harness/move.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import type { Certain, Counted, Ledger } from '../ledger/entry.ts';
import { hashOf, hashOfEdit } from '../ledger/identity.ts';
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
} from '../ledger/weakness.ts';
import { countSources, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { isRoutine } from './counts.ts';
import {
  type Grounds,
  harnessHash,
  hasEnoughEvidence,
  ifStopped,
  subjectOfGate,
} from './grounds.ts';

const ONE_PERSONS =
  'Ask the team whether it is a rule: only one person keeps saying it. If not, it belongs in their personal instructions.';

const WAITS = {
  covered: 'covered',
  none: 'slight',
  unanswered: 'no fix',
  change: 'no fix',
} as const;

export type Weighed = Verdict & Pick<Weakness, 'worth' | 'saidAt' | 'isReplayed'>;

/** Applies a stored ruling, or a certain fact, to today's counts and files. */
export async function verdictOn(it: Counted, grounds: Grounds, ledger: Ledger): Promise<Weighed> {
  const { harness, isWanted } = grounds;
  const { ruling, certain, occurrences } = it;
  // The editor's verdict goes first, unless it has none that holds, or code knows that the mistake is over.
  const ruled = ruling && (await byRuling(it, ruling, grounds));
  const { state } = certain?.instead ?? {};
  const isOver =
    state === 'stopped' || (state === 'covered' && ruling?.harness !== harnessHash(harness));
  const isByCode = certain && (!ruled || ruled.state === 'no fix' || isOver);
  const judged =
    (await byMovingBack(it, grounds)) ??
    (isByCode ? await byCertainty(it, certain, grounds) : ruled);
  if (!judged) return byCount(it, grounds, ledger);
  if (judged.verdict === 'wait' || isWanted?.(it.id)) return judged;

  const { worth = 'medium', saidAt } = judged;
  const needsNone = certain?.occurrences?.length === 0;
  if (
    !needsNone &&
    !hasEnoughEvidence(it, isByCode ? { ...grounds, isOneSession: false } : grounds)
  )
    return { ...tooFew(harness), worth };
  if (isTooMild(worth, harness.settings)) {
    const tooLow = sentences('It is not worth a pull request.', ruling?.why);
    return {
      ...wait(
        'slight',
        worth === 'low' ? tooLow : 'The settings ask for nothing milder than major.',
      ),
      worth,
    };
  }
  const stopped = !isByCode && judged.change && ifStopped(it, grounds);
  if (stopped) return stopped;
  if (isOnePersons(occurrences, grounds.record)) return { ...tell(ONE_PERSONS), worth, saidAt };
  return afterReplay(judged, ledger, harness);
}

/** Nobody has judged it, so nothing is advised. */
function byCount(it: Counted, grounds: Grounds, { surveyed }: Ledger): NoChange {
  const wasPassedOver = it.signs.some(({ output }) => surveyed?.counts[hashOf(output ?? '')]);
  if (it.by === 'count' && (wasPassedOver || isRoutine(it.occurrences)))
    return wait('routine', "It is part of any agent's work.");
  const isEnough = hasEnoughEvidence(it, grounds) || grounds.isWanted?.(it.id);
  return isEnough ? wait('no fix', 'It is only counted.') : tooFew(grounds.harness);
}

function isOnePersons(occurrences: Occurrence[], { people }: WorkRecord): boolean {
  const [asker, ...others] = uniq(
    occurrences.map(({ session, speaker }) => speaker === 'person' && people.get(session.id)),
  );
  return (
    Boolean(asker) && others.length === 0 && [...people.values()].some((it) => it && it !== asker)
  );
}

function tooFew({ settings }: Harness): NoChange {
  return wait('slight', `It takes ${settings.threshold} independent sessions or changes to act.`);
}

async function byRuling(it: Counted, ruling: Ruling, grounds: Grounds): Promise<Weighed> {
  const { verdict, why, worth, draft, namedBy = 0 } = ruling;
  const { harness } = grounds;
  const saidAt = whereIs(ruling.saidAt, harness);
  if (verdict === 'tell') return { ...tell(why), worth, saidAt };
  if (!draft) return { ...wait(WAITS[verdict], why), saidAt };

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
      ...(change.instead ?? refused("The model's change", change, grounds)),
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
      ...(change.instead ?? refused('The only change found', change, grounds)),
      saidAt,
    };
  return { verdict: 'change', state: 'ready', change, saidAt, worth: 'medium' };
}

/** A mistake that began after a section was moved, against what that section says, brings it back. */
async function byMovingBack(it: Counted, grounds: Grounds): Promise<Weighed | undefined> {
  const { record, harness } = grounds;
  const { verdict, saidAt, worth } = it.ruling ?? {};
  const move = saidAt && verdict !== 'none' && wayBackFrom(saidAt.path, harness);
  if (!move || verdict === 'covered') return undefined;
  const pointer = { path: move.path, line: { text: move.pointer } };
  const later = (await sessionsUnder(pointer, record.sessions, harness)).map(({ id }) => id);
  const since = it.occurrences.filter(({ session }) => later.includes(session.id));
  // If it was as common with the section loaded, loading it again is no cure.
  const before = countSources(it.occurrences) - countSources(since);
  const { threshold } = harness.settings;
  if (countSources(since) < threshold || before >= threshold) return undefined;
  const headline = `always load "${move.heading}" again`;
  const why = `\`${move.to}\` says the right thing, and agents have got it wrong since it is loaded only on demand.`;
  const change = await gated({ headline, why, move }, it, undefined, grounds);
  return change instanceof Refusal
    ? undefined
    : { verdict: 'change', state: 'ready', change, worth };
}

/** A refusal may name a command of a session's, or repeat the model's words. */
function refused(subject: string, { fault }: Refusal, { to }: Grounds): NoChange {
  return wait('no fix', `${subject} would ${to === 'public' ? 'not pass my checks' : fault}.`);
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
  // A certain fact is its own proof, also for a line with other arguments than were seen.
  const isProven = draft === it.certain?.draft && !draft.hook;
  const subject = { ...subjectOfGate(it, grounds), ...(isProven && { record: undefined }) };
  const change = orRefusal(() => checkedChange(draft, subject, triedOn));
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
