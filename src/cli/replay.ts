import { uniq } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { repositoryAround } from '../adapters/local/git.ts';
import { InputError } from '../core/base/input-error.ts';
import { paragraphs, section, table } from '../core/base/layout.ts';
import { plural } from '../core/base/text.ts';
import { isLineEdit } from '../core/harness/files.ts';
import { type Place, placeOf } from '../core/harness/places.ts';
import { outcomeOfReplay, type ReplayResult } from '../core/ledger/replays.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import { ModelError, orModelError } from '../core/model.ts';
import { mistakeMoments, rightMoments } from '../core/replay/moments.ts';
import {
  hasOutgrown,
  lineAgainst,
  modelBehind,
  replayed,
  type Sides,
  sidesOfEdit,
  sidesOfLine,
} from '../core/replay/replay.ts';
import { diffBlock } from '../core/report/pull-request.ts';
import { code, prose } from '../core/report/quoting.ts';
import { replayInWords } from '../core/report/proof.ts';
import { markdownAsText } from './markdown.ts';
import { type Connected, connectToModel } from './model.ts';
import { guarded } from './privacy.ts';
import type { ScanResult } from './scan-output.ts';
import { pick, scanOf, type ScanOptions } from './scan.ts';
import { printJson, withFeedback } from './terminal.ts';

const MOST_COMPARED = 5;

type ReplayOptions = Omit<ScanOptions, 'modelId'> & { modelId?: string[] };
type Subject = { weakness: Weakness; sides: Sides };
type Run = ReplayResult & { tokens: number };
type Replayed = { weakness: Weakness; line?: Place; runs: Run[]; isOutgrown: boolean };

export async function replay(paths: string[], options: ReplayOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const modelIds = options.modelId ? uniq(options.modelId) : [undefined];
  const surveying = options.model ? { via: options.via, modelId: modelIds[0] } : {};
  const { all, model, yes, only } = options;
  const scan = await scanOf(paths, repository, { all, model, yes, ...surveying });
  const scanned = scan.result;
  const picked = only === undefined ? undefined : (await pick(only, scan)).weakness;
  const { sessions } = scanned;
  const subjects = subjectsIn(scanned, picked).slice(0, modelIds[1] ? MOST_COMPARED : 1);

  const replays = await withFeedback(async (feedback) => {
    const runs = new Map(subjects.map((it) => [it, [] as Run[]]));
    for (const modelId of subjects.length > 0 ? modelIds : []) {
      const asked = { ...options, model: true, modelId };
      const connected = (await connectToModel(asked, feedback)) as Connected;
      for (const subject of subjects) connected.expect(tokensFor(subject, scanned));
      for (const subject of subjects) {
        const { weakness, sides } = subject;
        const prefers = modelId ? undefined : modelBehind(weakness, sessions);
        const before = connected.tokensUsed();
        const result = await orModelError(
          replayed(weakness, sessions, sides, {
            ...connected,
            model: await guarded(connected.model, scanned.harness, repository),
            prefers,
          }),
        );
        if (result instanceof ModelError)
          throw new InputError(`${connected.name}: ${result.message}`);
        if (!result) throw new InputError(`${connected.name} answered at no moment.`);
        runs.get(subject)?.push({ ...result, tokens: connected.tokensUsed() - before });
      }
    }
    return [...runs].map(([{ weakness }, own]): Replayed => {
      const isOutgrown = own.some((it) => hasOutgrown(it, own, weakness, sessions));
      const line = weakness.change ? undefined : lineAgainst(weakness, scanned.harness);
      return { weakness, line, runs: own, isOutgrown };
    });
  });
  if (options.json) return printJson({ replays: replays.map(asJson) });
  const nothing =
    'There is nothing to replay: no line is proposed for a mistake that sessions show.';
  console.log(markdownAsText(paragraphs(...replays.map(asMarkdown)) || nothing));
}

/** The lines that are proposed, and then those that were written against a mistake already. */
function subjectsIn(scanned: ScanResult, picked?: Weakness): Subject[] {
  const weaknesses = picked ? [picked] : scanned.weaknesses;
  const subjects = weaknesses.flatMap((weakness) => {
    const sides = sidesFor(weakness, scanned);
    return sides && mistakeMoments(weakness, scanned.sessions).length > 0
      ? { weakness, sides }
      : [];
  });
  if (picked && subjects.length === 0)
    throw new InputError(
      `${picked.id} cannot be replayed. That takes a line against it, and a session that shows the moment before the mistake. For a hook, use \`harnessmith backtest\`.`,
    );
  return subjects;
}

function sidesFor(weakness: Weakness, { harness }: ScanResult): Sides | undefined {
  const edit = weakness.change?.edit;
  if (edit) return isLineEdit(edit) ? sidesOfEdit(weakness, harness, edit) : undefined;
  const place = weakness.verdict === 'wait' ? lineAgainst(weakness, harness) : undefined;
  return place && sidesOfLine(weakness, harness, place);
}

function tokensFor({ weakness, sides }: Subject, { sessions }: ScanResult): number {
  const files = [...sides.with.values()].join('\n');
  const moments = [...mistakeMoments(weakness, sessions), ...rightMoments(weakness, sessions)];
  return moments.reduce((sum, { text }) => sum + 2 * estimateTokenCount(files + text), 0);
}

function asJson({ weakness, runs, isOutgrown }: Replayed): object {
  const { id, title, change } = weakness;
  const models = runs.map((run) => ({ ...run, outcome: outcomeOfReplay(run) }));
  return { id, title, diff: change?.diff ?? null, models, isOutgrown };
}

function asMarkdown({ weakness, line, runs, isOutgrown }: Replayed): string {
  const [first, second] = runs;
  const written = line && code(placeOf(line));
  const header = ['Model', 'Repeats without the line', 'With it', 'Right commands kept', 'Tokens'];
  const rows = runs.map(({ model, mistake, right, tokens }) => [
    code(model),
    `${mistake.without} of ${mistake.moments}`,
    `${mistake.with} of ${mistake.moments}`,
    right.without > 0 ? `${right.with} with it, ${right.without} without` : 'not shown',
    tokens.toLocaleString('en-US'),
  ]);
  const isRejected = runs.some((it) => outcomeOfReplay(it) === 'rejects');
  return section(
    `${weakness.id}: ${prose(weakness.title)}`,
    paragraphs(
      weakness.change ? diffBlock(weakness.change) : `The line is at ${written}.`,
      first && !second
        ? `${replayInWords(first)} It used ${plural(first.tokens, 'token')}.`
        : table(header, rows),
      isRejected && 'This wording does not stop the mistake. Reword it, or use a hook.',
      isOutgrown &&
        `The model that your newest sessions use gets by without it, so you could ${written ? `remove ${written}` : 'leave it out'}.`,
    ),
  );
}
