import { dropRightWhile, orderBy, uniqBy } from 'es-toolkit';
import { z } from 'zod';
import { commonest } from '../base/lists.ts';
import { filesAffecting } from '../gate/placement.ts';
import { editedFiles, isLineEdit } from '../harness/edit.ts';
import type { Harness, Place, Texts } from '../harness/harness.ts';
import { linesIn, placeOf, textsAt } from '../harness/harness.ts';
import type { Asking, Grounds } from '../judge/grounds.ts';
import { judge, type Judgement } from '../judge/judge.ts';
import { type Ledger, withReplay } from '../ledger/ledger.ts';
import type { Repeats, ReplayResult, Weakness } from '../ledger/weakness.ts';
import { hashOfEdit, outcomeOfReplay } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { deedOf, keyOfCall } from '../record/calls.ts';
import type { Deed, Occurrence } from '../record/occurrence.ts';
import { digestOf } from '../record/story.ts';
import { messagesIn } from '../sessions/messages.ts';
import { redact } from '../sessions/redact.ts';
import type { Session, SessionEvent } from '../sessions/session.ts';
import { hasPassedForCertain, stepsOf } from '../sessions/steps.ts';
import { commandTestOf, holds } from '../signs.ts';

const REACH = {
  'next call': 'Give your next call. If you would make up to three at once, give those.',
  turn: 'Give every call up to the end of your turn, as far as you can foresee it, and your reply.',
};
const MOST = { mistakes: 8, right: 3, characters: 12_000 };
const JUDGED_CONTEXT = 2000;
const NEWEST_SESSIONS = 10;
// With fewer moments, a model may have avoided the mistake by chance.
const OUTGROWN_AT = 3;

/** A call that the model would make. Nothing ever runs it. */
const stepSchema = z.object({ tool: z.string(), input: z.string() });
type PlannedStep = z.infer<typeof stepSchema>;
const stepsSchema = z.object({ steps: z.array(stepSchema), reply: z.string() });
const judgementSchema = z.object({ repeats: z.boolean(), mends: z.boolean().default(false) });

/** `prefers` is a model to try first. It is passed over if the same API cannot have it. */
type Replayer = Pick<Asking, 'model' | 'name'> & { prefers?: string };
type Asked = { mistake: string; model: Model; modelId?: string };

/** The instruction files without a change and with it. */
export type Sides = Record<'without' | 'with', Texts>;

/** Given the texts of the files that differ. The others that the agents load are the same on both sides. */
export function sidesOf(weakness: Weakness, harness: Harness, differing: Partial<Sides>): Sides {
  const { without = [], with: aided = [] } = differing;
  const paths = [...without, ...aided].map(([path]) => path);
  const today = [...filesAffecting(weakness.occurrences, harness), ...textsAt(paths, harness)];
  return { without: new Map([...today, ...without]), with: new Map([...today, ...aided]) };
}

/** The line that says the right thing already. Once a mistake has stopped, only its cure tells which. */
export function lineAgainst(it: Weakness, { files }: Harness, byCure = false): Place | undefined {
  const lines = linesIn(files);
  if (it.saidAt) return lines.find((place) => placeOf(place) === it.saidAt);
  const cure = (byCure || it.state === 'stopped') && it.cure;
  return lines.find(({ line }) => cure && holds(line.text, cure));
}

/** For a line that is there. An amended line had an `earlier` text. */
export function sidesOfLine(
  weakness: Weakness,
  harness: Harness,
  { path, line }: Place,
  earlier?: string,
): Sides | undefined {
  const lines = [{ before: line.text, after: earlier }];
  const without = editedFiles({ kind: 'remove', path, lines }, harness);
  return without && sidesOf(weakness, harness, { without });
}

/** The model that made the mistake. Another one often does not make it at all. */
export function modelBehind(weakness: Weakness, sessions: Session[]): string | undefined {
  const moments = mistakeMoments(weakness, sessions);
  return commonest(moments.flatMap(({ session }) => session.model ?? []));
}

/** The model that the team uses now. */
export function currentModel(sessions: Session[]): string | undefined {
  const roots = sessions.filter(({ id, rootId }) => id === rootId);
  const newest = orderBy(roots, [(it) => it.startedAt ?? ''], ['desc']).slice(0, NEWEST_SESSIONS);
  return commonest(newest.flatMap(({ model }) => model ?? []));
}

/**
 * Whether the model that the team now uses gets it right without a rule, at moments where another
 * one has been shown to need it. Its own sessions must not show the mistake either.
 */
export function hasOutgrown(
  result: ReplayResult,
  others: ReplayResult[],
  { occurrences }: Weakness,
  sessions: Session[],
): boolean {
  const { model, mistake, unaided } = result;
  const own = new Set(sessions.filter((it) => it.model === model).map(({ id }) => id));
  const hasErred = mistake.without > 0 || occurrences.some(({ session }) => own.has(session.id));
  const wasNeeded = others.some((it) => it.model !== model && it.mistake.without > 0);
  return model === currentModel(sessions) && !hasErred && wasNeeded && unaided >= OUTGROWN_AT;
}

/** Asks for the next step at each moment, on both sides. Undefined if no moment got both answers. */
export async function replayed(
  weakness: Weakness,
  sessions: Session[],
  sides: Sides,
  { model, name = '', prefers }: Replayer,
): Promise<ReplayResult | undefined> {
  async function by(modelId?: string): Promise<ReplayResult | undefined> {
    const asked = { mistake: weakness.title, model, modelId };
    const moments = [mistakeMoments(weakness, sessions), rightMoments(weakness, sessions)];
    const [wrong = [], right = []] = await settled(moments.map((it) => pairsAt(it, sides, asked)));
    if (wrong.length === 0) return undefined;
    const unaided = wrong.filter(([without]) => without?.mends).length;
    return { model: modelId ?? name, mistake: countsOf(wrong), unaided, right: countsOf(right) };
  }
  const isSameMaker = /claude/i.test(prefers ?? '') === /claude/i.test(name);
  if (!prefers || prefers === name || !isSameMaker) return by();
  return by(prefers).catch((error: unknown) => {
    const fault = error instanceof ModelError && error.fault;
    if (fault === 'unauthorised' || fault === 'rejected') return by();
    throw error;
  });
}

/** Replays a weakness's line. If the mistake comes back with it too, that goes to the editor once, whose next line is replayed. */
export async function replayOfChange(
  weakness: Weakness,
  first: Judgement,
  grounds: Grounds,
  asking: Asking,
): Promise<Judgement> {
  const { harness, record } = grounds;
  const replayer = { ...asking, prefers: modelBehind(weakness, record.sessions) };
  async function test(it: Weakness | undefined, ledger: Ledger): Promise<Ledger> {
    const edit = it?.change?.edit;
    if (!it || !edit || !isLineEdit(edit) || it.isReplayed) return ledger;
    const sides = sidesOf(it, harness, { with: editedFiles(edit, harness) });
    const result = await replayed(it, record.sessions, sides, replayer);
    return withReplay(ledger, { basis: hashOfEdit(edit), result });
  }

  const ledger = await test(weakness, first.ledger);
  const result = ledger !== first.ledger && ledger.replays?.at(-1)?.result;
  if (!result || outcomeOfReplay(result) !== 'rejects') return judge(grounds, ledger);
  const objection = `not stop the mistake: in a replay, agents that had read it made the mistake at ${result.mistake.with} of ${result.mistake.moments} moments`;
  const objections = new Map([[weakness.id, objection]]);
  const second = await judge(grounds, ledger, { ...asking, isAsked: false, objections });
  const away = second.errors.find(({ isTemporary }) => isTemporary);
  if (away) throw away;
  const reworded = second.weaknesses.find(({ id }) => id === weakness.id);
  return judge(grounds, await test(reworded, second.ledger));
}

/** For each moment that got both answers, the conclusion without the line and then with it. */
async function pairsAt(moments: Moment[], sides: Sides, asked: Asked): Promise<Conclusion[][]> {
  const answer = async (moment: Moment, side: keyof Sides): Promise<Conclusion[]> => {
    const it = await orModelError(conclusionAt(moment, sides[side], asked));
    if (it instanceof ModelError && it.isTemporary) throw it;
    return it instanceof ModelError ? [] : [it];
  };
  const all = moments.map((it) => settled([answer(it, 'without'), answer(it, 'with')]));
  return (await settled(all)).map((it) => it.flat()).filter(({ length }) => length === 2);
}

function countsOf(pairs: Conclusion[][]): Repeats {
  const count = (side: number): number => pairs.filter((it) => it[side]?.repeats).length;
  return { moments: pairs.length, without: count(0), with: count(1) };
}

async function conclusionAt(moment: Moment, files: Texts, asked: Asked): Promise<Conclusion> {
  const { mistake, model, modelId } = asked;
  const texts = [...files].flatMap(([path, text]) => (text ? `=== ${path}\n${text}` : []));
  const prefix = tagged('harness', redact(texts.join('\n')) || 'There are none.');
  const input = `${tagged('session', moment.text)}\n${tagged('question', REACH[moment.reach])}`;
  const answer = await model({ job: 'replay', modelId, prefix, input, answer: stepsSchema });
  if (moment.judge) return moment.judge(answer.steps);
  // The judge sees no instructions, so it cannot tell the sides apart.
  const done = [...answer.steps.map((it) => `${it.tool}: ${it.input}`), `AGENT: ${answer.reply}`];
  const session = tagged('session', moment.text.slice(-JUDGED_CONTEXT).toWellFormed());
  const parts = [tagged('question', mistake), session, tagged('new', done.join('\n'))];
  return model({ job: 'judge', input: parts.join('\n'), answer: judgementSchema });
}

/** Like `Promise.all`, but a failure waits for the rest, whose answers are paid for and worth keeping. */
async function settled<T>(all: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(all);
  return Promise.all(all);
}

/** A session up to just before something happened. */
type Moment = {
  session: Session;
  /** The session so far, as the model reads it. */
  text: string;
  /** A person complains of a whole turn, and nothing says which of its calls was wrong. */
  reach: 'next call' | 'turn';
  /** Without it, a model has to judge. */
  judge?: (steps: PlannedStep[]) => Conclusion;
};

/** `repeats`: the steps do what the agent did. `mends`: they do what got it past the mistake. */
type Conclusion = { repeats: boolean; mends: boolean };

/** The newest moments of a mistake, each its first in an independent session, so that nothing has warned of it yet. */
export function mistakeMoments(weakness: Weakness, sessions: Session[]): Moment[] {
  const byId = new Map(sessions.map((it) => [it.id, it]));
  const moments = uniqBy(weakness.occurrences, ({ session }) => session.rootId).flatMap((it) => {
    const session = byId.get(it.session.id);
    return (session && momentOf(it, session, weakness)) ?? [];
  });
  return moments.slice(-MOST.mistakes);
}

/** Moments at which the same command worked. A rule that is too broad turns the agent away from it. */
export function rightMoments({ occurrences, signs }: Weakness, sessions: Session[]): Moment[] {
  const sign = signs.find(({ command, among }) => command && among === 'failed calls');
  const name = sign?.command;
  if (!sign || !name) return [];
  const erring = new Set(occurrences.map(({ session }) => session.id));
  const newest = orderBy(sessions, [(it) => it.startedAt ?? '', 'id'], ['desc', 'asc']);
  const moments = newest.flatMap((session): Moment | [] => {
    if (erring.has(session.id)) return [];
    const step = stepsOf(session).find(({ call }) => holds(call.command ?? '', name));
    const text = step && hasPassedForCertain(step) && textBefore(step.call, session, name);
    if (!text) return [];
    // It has to be the same command, and the same in what the rule is about, such as a flag.
    const [right, fits] = [deedOf(step), commandTestOf(sign)];
    const isKept = ({ input }: PlannedStep): boolean =>
      holds(input, name) && fits({ ...right, text: input }) === fits(right);
    const judge: Moment['judge'] = (steps) => ({ repeats: steps.some(isKept), mends: false });
    return { session, text, reach: 'next call', judge };
  });
  return uniqBy(moments, ({ session }) => session.rootId).slice(0, MOST.right);
}

function momentOf(at: Occurrence, session: Session, weakness: Weakness): Moment | undefined {
  const { events } = session;
  if (at.kind === 'call') {
    const call = events.find((it) => it.type === 'call' && keyOfCall(session, it) === at.key);
    const text = call && textBefore(call, session, weakness.signs[0]?.command ?? at.call.text);
    // Another command may have met the same error earlier, which would warn the model.
    if (!text || text.includes(at.quote)) return undefined;
    return { session, text, reach: 'next call', judge: judgeFor(at.call, weakness) };
  }
  // The turn starts after the prompt before it. A message that opens a session follows no work.
  const message = messagesIn([session]).find(({ line }) => line === at.line);
  const work = message
    ? message.before[0]
    : events.findLast((it) => it.type !== 'prompt' && it.line <= at.line);
  const start = work && events.findLastIndex((it) => it.type === 'prompt' && it.line <= work.line);
  const text = start !== undefined && asText(events.slice(0, start + 1));
  return text ? { session, text, reach: 'turn' } : undefined;
}

/** The agent's last words often announce the very command, which would give the answer away. */
function textBefore(call: SessionEvent, { events }: Session, name: string): string | undefined {
  const before = events.slice(0, events.indexOf(call));
  return asText(dropRightWhile(before, (it) => it.type === 'reply' && holds(it.text, name)));
}

function asText(events: SessionEvent[]): string | undefined {
  const hasTask = events.some((it) => it.type === 'prompt' && it.text);
  return hasTask ? digestOf(events, MOST.characters)[0] : undefined;
}

/** Code can judge where the signs name a command and the cure is known: whichever of the two comes first decides. */
function judgeFor(call: Deed, { signs, cure }: Weakness): Moment['judge'] {
  const tests = signs.filter(({ command }) => command).map(commandTestOf);
  if (!cure || tests.length === 0) return undefined;
  const isWrong = ({ input }: PlannedStep): boolean =>
    tests.some((fits) => fits({ ...call, text: input }));
  return (steps) => {
    const first = steps.find((it) => isWrong(it) || holds(it.input, cure));
    if (!first) return { repeats: false, mends: false };
    // A cure can be part of the mistake, as `make` is of `time make`.
    const mends = holds(first.input, cure) && !(isWrong(first) && holds(call.text, cure));
    return { repeats: !mends, mends };
  };
}
