import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { commonest, compareText } from '../base/lists.ts';
import { applyEdit, type LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import type { Place } from '../harness/places.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { revised, wordsOf } from '../proposals/revise.ts';
import { filesAffecting } from '../remedy/change.ts';
import { isLineEdit, outcomeOfReplay, type Replay } from '../remedy/after-replay.ts';
import type { Counts, ReplayResult, Weakness } from '../remedy/weakness.ts';
import { redact } from '../sessions/redact.ts';
import type { Session } from '../sessions/session.ts';
import { type Judgement, mistakeMoments, type Moment, rightMoments } from './moments.ts';

const REACH = {
  'next call': 'Give your next call. If you would make up to three at once, give those.',
  turn: 'Give every call up to the end of your turn, as far as you can foresee it, and your reply.',
};
const REWORD =
  'An agent read this line and made the mistake all the same. Make it harder to miss: say when it applies and exactly what to do.';
const JUDGED_CONTEXT = 2000;
const NEWEST_SESSIONS = 10;
// With fewer, a model may have avoided the mistake by chance.
const MOMENTS_TO_OUTGROW = 3;

const stepsSchema = z.object({
  steps: z.array(z.object({ tool: z.string(), input: z.string() })),
  reply: z.string(),
});

const judgementSchema = z.object({ repeats: z.boolean(), mends: z.boolean().default(false) });

type Pair = Record<keyof Sides, Judgement>;

/** `prefers` is a model to try first. It is passed over if the same API cannot have it. */
export type Replayer = { model: Model; name: string; prefers?: string };

/** The instruction files without a change and with it. */
export type Sides = Record<'without' | 'with', Map<string, string>>;

/** For one file, given its two texts. The other files that the agents load are the same on both sides. */
export function sidesOf(
  weakness: Weakness,
  harness: Harness,
  path: string,
  texts: Partial<Record<keyof Sides, string>>,
): Sides {
  const loaded = filesAffecting(weakness, harness);
  const side = (text = ''): Map<string, string> => new Map([...loaded, [path, text]]);
  return { without: side(texts.without), with: side(texts.with) };
}

export function sidesOfEdit(weakness: Weakness, harness: Harness, edit: LineEdit): Sides {
  const text = harness.files.get(edit.path);
  return sidesOf(weakness, harness, edit.path, { without: text, with: applyEdit(edit, text) });
}

/** For a line that is there. An amended line had an `earlier` text. */
export function sidesOfLine(
  weakness: Weakness,
  harness: Harness,
  { path, line }: Place,
  earlier?: string,
): Sides | undefined {
  const text = harness.files.get(path);
  const lines = [{ before: line.text, after: earlier }];
  const without = applyEdit({ kind: 'remove', path, lines }, text);
  return without === undefined
    ? undefined
    : sidesOf(weakness, harness, path, { without, with: text });
}

/** The model that made the mistake. Another one often does not make it at all. */
export function modelBehind(weakness: Weakness, sessions: Session[]): string | undefined {
  return commonest(
    mistakeMoments(weakness, sessions).flatMap(({ session }) => session.model ?? []),
  );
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
  { findings }: Weakness,
  sessions: Session[],
): boolean {
  const { model, mistake, unaided } = result;
  const own = new Set(sessions.filter((it) => it.model === model).map(({ id }) => id));
  return (
    model === currentModel(sessions) &&
    mistake.without === 0 &&
    unaided >= MOMENTS_TO_OUTGROW &&
    others.some((it) => it.model !== model && it.mistake.without > 0) &&
    !findings.some(({ session }) => own.has(session.id))
  );
}

/** Asks for the next step at each moment, on both sides. Undefined if no moment got both answers. */
export async function replayed(
  weakness: Weakness,
  sessions: Session[],
  sides: Sides,
  { model, name, prefers }: Replayer,
): Promise<ReplayResult | undefined> {
  async function by(modelId?: string): Promise<ReplayResult | undefined> {
    const judged = (moments: Moment[]): Promise<Pair[]> =>
      pairsAt(moments, sides, (moment, files) =>
        judgementAt(moment, files, weakness.title, model, modelId),
      );
    const [mistakes = [], right = []] = await settled([
      judged(mistakeMoments(weakness, sessions)),
      judged(rightMoments(weakness, sessions)),
    ]);
    if (mistakes.length === 0) return undefined;
    const unaided = mistakes.filter(({ without }) => without.mends).length;
    return { model: modelId ?? name, mistake: countsOf(mistakes), unaided, right: countsOf(right) };
  }
  const isSameMaker = /claude/i.test(prefers ?? '') === /claude/i.test(name);
  if (!prefers || prefers === name || !isSameMaker) return by();
  const result = await orModelError(by(prefers));
  if (!(result instanceof ModelError)) return result;
  if (result.fault === 'unauthorised' || result.fault === 'rejected') return by();
  throw result;
}

/** Replays a weakness's line. If the mistake comes back with it too, it is reworded and replayed once more. */
export async function replayOfChange(
  weakness: Weakness,
  { harness, sessions }: { harness: Harness; sessions: Session[] },
  replayer: Replayer,
): Promise<Omit<Replay, 'basis'>> {
  const { change } = weakness;
  if (!change || !isLineEdit(change.edit)) return {};
  const own = { ...replayer, prefers: modelBehind(weakness, sessions) };
  const test = (edit: LineEdit): Promise<ReplayResult | undefined> =>
    replayed(weakness, sessions, sidesOfEdit(weakness, harness, edit), own);
  const result = await test(change.edit);
  if (!result || outcomeOfReplay(result) !== 'rejects') return { result };

  const second = await revised(change, REWORD, harness, replayer.model).catch((error: unknown) => {
    const isFinal = error instanceof ModelError ? !error.isTemporary : error instanceof InputError;
    if (!isFinal) throw error;
  });
  const again = second && isLineEdit(second.edit) && (await test(second.edit));
  return again ? { result: again, reworded: wordsOf(second.edit) } : { result };
}

/** Only the moments that got an answer on both sides. */
async function pairsAt(
  moments: Moment[],
  sides: Sides,
  judgement: (moment: Moment, files: Map<string, string>) => Promise<Judgement>,
): Promise<Pair[]> {
  const answer = (moment: Moment, files: Map<string, string>): Promise<Judgement | undefined> =>
    judgement(moment, files).catch((error: unknown): undefined => {
      if (!(error instanceof ModelError) || error.isTemporary) throw error;
    });
  const pairs = await settled(
    moments.map((it) => settled([answer(it, sides.without), answer(it, sides.with)])),
  );
  return pairs.flatMap(([without, aided]) => (without && aided ? { without, with: aided } : []));
}

function countsOf(pairs: Pair[]): Counts {
  const count = (side: keyof Pair): number => pairs.filter((it) => it[side].repeats).length;
  return { moments: pairs.length, without: count('without'), with: count('with') };
}

async function judgementAt(
  moment: Moment,
  files: Map<string, string>,
  mistake: string,
  model: Model,
  modelId?: string,
): Promise<Judgement> {
  const texts = [...files].flatMap(([path, text]) => (text ? `=== ${path}\n${text}` : []));
  const { steps, reply } = await model({
    job: 'replay',
    modelId,
    prefix: tagged('harness', redact(texts.join('\n')) || 'There are none.'),
    input: `${tagged('session', moment.text)}\n${tagged('question', REACH[moment.reach])}`,
    answer: stepsSchema,
  });
  if (moment.judge) return moment.judge(steps);
  // The judge sees no instructions, so it cannot tell the sides apart.
  const done = [...steps.map(({ tool, input }) => `${tool}: ${input}`), `AGENT: ${reply}`];
  const input = [
    tagged('question', mistake),
    tagged('session', moment.text.slice(-JUDGED_CONTEXT).toWellFormed()),
    tagged('new', done.join('\n')),
  ].join('\n');
  return model({ job: 'judge', input, answer: judgementSchema });
}

/** Like `Promise.all`, but a failure waits for the rest, whose answers are paid for and worth keeping. */
async function settled<T>(all: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(all);
  return Promise.all(all);
}
