import { z } from 'zod';
import { commonest, compareText } from '../base/lists.ts';
import { filesAffecting } from '../gate/placement.ts';
import { editedFiles, isLineEdit } from '../harness/files.ts';
import { type Harness, textsAt } from '../harness/harness.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import type { Asking, Grounds } from '../judge/grounds.ts';
import { judge, type Judgement } from '../judge/judge.ts';
import type { Ledger } from '../ledger/entry.ts';
import { hashOfEdit } from '../ledger/identity.ts';
import { type Counts, outcomeOfReplay, type ReplayResult, withReplay } from '../ledger/replays.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';
import type { Session } from '../sessions/session.ts';
import { holds } from '../signs.ts';
import { type Conclusion, mistakeMoments, type Moment, rightMoments } from './moments.ts';

const REACH = {
  'next call': 'Give your next call. If you would make up to three at once, give those.',
  turn: 'Give every call up to the end of your turn, as far as you can foresee it, and your reply.',
};
const JUDGED_CONTEXT = 2000;
const NEWEST_SESSIONS = 10;
// With fewer, a model may have avoided the mistake by chance.
const MOMENTS_TO_OUTGROW = 3;

const step = z.object({ tool: z.string(), input: z.string() });
const stepsSchema = z.object({ steps: z.array(step), reply: z.string() });
const judgementSchema = z.object({ repeats: z.boolean(), mends: z.boolean().default(false) });

/** `prefers` is a model to try first. It is passed over if the same API cannot have it. */
type Replayer = Pick<Asking, 'model' | 'name'> & { prefers?: string };
type Asked = { mistake: string; model: Model; modelId?: string };

/** The instruction files without a change and with it. */
export type Sides = Record<'without' | 'with', Files>;
type Files = Map<string, string>;

/** Given the texts of the files that differ. The others that the agents load are the same on both sides. */
export function sidesOf(weakness: Weakness, harness: Harness, differing: Partial<Sides>): Sides {
  const { without = [], with: aided = [] } = differing;
  const paths = [...without, ...aided].map(([path]) => path);
  const today = [...filesAffecting(weakness.occurrences, harness), ...textsAt(paths, harness)];
  return { without: new Map([...today, ...without]), with: new Map([...today, ...aided]) };
}

/** The line that says the right thing already. Once a mistake has stopped, only its cure tells which. */
export function lineAgainst(
  { saidAt, cure, state }: Weakness,
  { files }: Harness,
  seeksCure = state === 'stopped',
): Place | undefined {
  return linesIn(files).find((it) =>
    saidAt ? placeOf(it) === saidAt : seeksCure && cure && holds(it.line.text, cure),
  );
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
  const newest = sessions
    .filter(({ id, rootId }) => id === rootId)
    .sort((a, b) => compareText(b.startedAt ?? '', a.startedAt ?? ''));
  return commonest(newest.slice(0, NEWEST_SESSIONS).flatMap(({ model }) => model ?? []));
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
  return (
    model === currentModel(sessions) &&
    mistake.without === 0 &&
    unaided >= MOMENTS_TO_OUTGROW &&
    others.some((it) => it.model !== model && it.mistake.without > 0) &&
    !occurrences.some(({ session }) => own.has(session.id))
  );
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

function countsOf(pairs: Conclusion[][]): Counts {
  const count = (side: number): number => pairs.filter((it) => it[side]?.repeats).length;
  return { moments: pairs.length, without: count(0), with: count(1) };
}

async function conclusionAt(moment: Moment, files: Files, asked: Asked): Promise<Conclusion> {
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
