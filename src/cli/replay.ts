import { uniq } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { InputError } from '../core/base/input-error.ts';
import { paragraphs, section, table } from '../core/base/layout.ts';
import { plural, withCommas } from '../core/base/text.ts';
import { editedFiles, isLineEdit } from '../core/harness/edit.ts';
import { placeOf } from '../core/harness/harness.ts';
import { outcomeOfReplay, type ReplayResult, type Weakness } from '../core/ledger/weakness.ts';
import { ModelError, orModelError } from '../core/model.ts';
import * as replays from '../core/replay/replay.ts';
import { mistakeMoments, rightMoments } from '../core/replay/replay.ts';
import { diffBlock, replayInWords } from '../core/report/pull-request.ts';
import { code, prose } from '../core/report/quoting.ts';
import { connectToModel } from './model.ts';
import { guarded } from './privacy.ts';
import type { ScanResult } from './scan-output.ts';
import { type Flags, pick, scanOf } from './scan.ts';
import { markdownAsText, print, withFeedback } from './terminal.ts';

const MOST_COMPARED = 5;
const NEEDS =
  'That takes a line against it, and a session that shows the moment before the mistake. For a hook, use `harnessmith backtest`.';
const NOTHING = 'There is nothing to replay: no line is proposed for a mistake that sessions show.';

type ReplayOptions = Omit<Flags, 'modelId'> & { only?: string; modelId?: string[] };
/** A weakness, its harness without and with the line, and what each model did. */
type Subject = { weakness: Weakness; sides: replays.Sides; runs: Run[] };
type Run = ReplayResult & { tokens: number };
type Shown = { data: object; markdown: string };

export async function replay(paths: string[], options: ReplayOptions): Promise<void> {
  const modelIds = options.modelId ? uniq(options.modelId) : [undefined];
  const via = options.model ? options.via : undefined;
  const scan = await scanOf(paths, { ...options, via, modelId: modelIds[0] });
  const { sessions, harness } = scan;
  const [picked] = options.only === undefined ? [] : await pick(options.only, scan);
  const subjects = (picked ? [picked] : scan.weaknesses)
    .flatMap((weakness) => subjectOf(weakness, scan))
    .slice(0, modelIds[1] ? MOST_COMPARED : 1);
  if (picked && !subjects[0]) throw new InputError(`${picked.id} cannot be replayed. ${NEEDS}`);

  await withFeedback(async (feedback) => {
    for (const modelId of subjects.length > 0 ? modelIds : []) {
      const connected = (await connectToModel({ ...options, model: true, modelId }, feedback))!;
      const { name, tokensUsed } = connected;
      const model = await guarded(connected.model, harness, options.repository);
      for (const subject of subjects) connected.expect(tokensFor(subject, scan));
      for (const { weakness, sides, runs } of subjects) {
        const prefers = modelId ? undefined : replays.modelBehind(weakness, sessions);
        const before = tokensUsed();
        const asked = replays.replayed(weakness, sessions, sides, { model, name, prefers });
        const result = await orModelError(asked);
        if (result instanceof ModelError) throw new InputError(`${name}: ${result.message}`);
        if (!result) throw new InputError(`${name} answered at no moment.`);
        runs.push({ ...result, tokens: tokensUsed() - before });
      }
    }
  });
  const results = subjects.map((it) => resultOf(it, scan));
  const text = paragraphs(...results.map(({ markdown }) => markdown)) || NOTHING;
  print(options, { replays: results.map(({ data }) => data) }, markdownAsText(text));
}

/** The line that is proposed, or else the one that was written against the mistake already. */
function subjectOf(weakness: Weakness, { harness, sessions }: ScanResult): Subject | [] {
  const edit = weakness.change?.edit;
  const place = weakness.verdict === 'wait' && replays.lineAgainst(weakness, harness);
  const sides = edit
    ? isLineEdit(edit) && replays.sidesOf(weakness, harness, { with: editedFiles(edit, harness) })
    : place && replays.sidesOfLine(weakness, harness, place);
  return sides && mistakeMoments(weakness, sessions)[0] ? { weakness, sides, runs: [] } : [];
}

function tokensFor({ weakness, sides }: Subject, { sessions }: ScanResult): number {
  const files = [...sides.with.values()].join('\n');
  const moments = [...mistakeMoments(weakness, sessions), ...rightMoments(weakness, sessions)];
  return moments.reduce((sum, { text }) => sum + 2 * estimateTokenCount(files + text), 0);
}

function resultOf({ weakness, runs }: Subject, { harness, sessions }: ScanResult): Shown {
  const [{ id, title, change }, [first, second]] = [weakness, runs];
  const models = runs.map((run) => ({ ...run, outcome: outcomeOfReplay(run) }));
  const isOutgrown = runs.some((it) => replays.hasOutgrown(it, runs, weakness, sessions));
  const line = !change && replays.lineAgainst(weakness, harness);
  const written = line && code(placeOf(line));
  const header = ['Model', 'Repeats without the line', 'With it', 'Right commands kept', 'Tokens'];
  const rows = runs.map(({ model, mistake, right, tokens }) => [
    code(model),
    `${mistake.without} of ${mistake.moments}`,
    `${mistake.with} of ${mistake.moments}`,
    right.without > 0 ? `${right.with} with it, ${right.without} without` : 'not shown',
    withCommas(tokens),
  ]);
  const text = paragraphs(
    change ? diffBlock(change) : `The line is at ${written}.`,
    first && !second
      ? `${replayInWords(first)} It used ${plural(first.tokens, 'token')}.`
      : table(header, rows),
    models.some(({ outcome }) => outcome === 'rejects') &&
      'This wording does not stop the mistake. Reword it, or use a hook.',
    isOutgrown &&
      `The model that your newest sessions use gets by without it, so you could ${written ? `remove ${written}` : 'leave it out'}.`,
  );
  const data = { id, title, diff: change?.diff ?? null, models, isOutgrown };
  return { data, markdown: section(`${id}: ${prose(title)}`, text) };
}
