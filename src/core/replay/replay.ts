import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { commonest, compareText } from '../base/lists.ts';
import { applyEdit, type LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import { revised, wordsOf } from '../proposals/revise.ts';
import { filesAffecting } from '../remedy/change.ts';
import { isLineEdit, outcomeOfReplay, type Replay } from '../remedy/replays.ts';
import type { Counts, ReplayResult, Weakness } from '../remedy/weakness.ts';
import { redact } from '../sessions/redact.ts';
import type { Session } from '../sessions/session.ts';
import { mistakeMoments, type Moment, rightMoments } from './moments.ts';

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

/** Whether a model gets by without a rule, at moments where another one has been shown to need it. */
export function hasOutgrown(result: ReplayResult, others: ReplayResult[]): boolean {
  const { moments, without } = result.mistake;
  const isNeededBy = (it: ReplayResult): boolean =>
    it.model !== result.model && it.mistake.without > 0;
  return moments >= MOMENTS_TO_OUTGROW && without === 0 && others.some(isNeededBy);
}

/** Asks for the next step at each moment, on both sides. Undefined if no moment got both answers. */
export async function replayed(
  weakness: Weakness,
  sessions: Session[],
  sides: Sides,
  { model, name, prefers }: Replayer,
): Promise<ReplayResult | undefined> {
  async function by(modelId?: string): Promise<ReplayResult | undefined> {
    const count = (moments: Moment[]): Promise<Counts> =>
      countsAt(moments, sides, (moment, files) =>
        repeatsAt(moment, files, weakness.title, model, modelId),
      );
    const [mistake, right] = await settled([
      count(mistakeMoments(weakness, sessions)),
      count(rightMoments(weakness, sessions)),
    ]);
    return mistake?.moments && right ? { model: modelId ?? name, mistake, right } : undefined;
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

async function countsAt(
  moments: Moment[],
  sides: Sides,
  repeats: (moment: Moment, files: Map<string, string>) => Promise<boolean>,
): Promise<Counts> {
  const answer = (moment: Moment, files: Map<string, string>): Promise<boolean | undefined> =>
    repeats(moment, files).catch((error: unknown): undefined => {
      if (!(error instanceof ModelError) || error.isTemporary) throw error;
    });
  const pairs = await settled(
    moments.map((it) => settled([answer(it, sides.without), answer(it, sides.with)])),
  );
  const whole = pairs.filter((pair) => !pair.includes(undefined));
  const count = (side: number): number => whole.filter((pair) => pair[side]).length;
  return { moments: whole.length, without: count(0), with: count(1) };
}

async function repeatsAt(
  moment: Moment,
  files: Map<string, string>,
  mistake: string,
  model: Model,
  modelId?: string,
): Promise<boolean> {
  const texts = [...files].flatMap(([path, text]) => (text ? `=== ${path}\n${text}` : []));
  const { steps, reply } = await model({
    job: 'replay',
    modelId,
    prefix: tagged('harness', redact(texts.join('\n')) || 'There are none.'),
    input: `${tagged('session', moment.text)}\n${tagged('question', REACH[moment.reach])}`,
    answer: stepsSchema,
  });
  if (moment.repeats) return moment.repeats(steps);
  // The judge sees no instructions, so it cannot tell the sides apart.
  const done = [...steps.map(({ tool, input }) => `${tool}: ${input}`), `AGENT: ${reply}`];
  const input = [
    tagged('question', mistake),
    tagged('session', moment.text.slice(-JUDGED_CONTEXT).toWellFormed()),
    tagged('new', done.join('\n')),
  ].join('\n');
  return (await model({ job: 'judge', input, answer: z.object({ repeats: z.boolean() }) })).repeats;
}

/** Like `Promise.all`, but a failure waits for the rest, whose answers are paid for and worth keeping. */
async function settled<T>(all: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(all);
  return Promise.all(all);
}
