import { repositoryAround } from '../adapters/local/git.ts';
import { analyse } from '../core/analyse.ts';
import { InputError } from '../core/base/input-error.ts';
import { unique, without } from '../core/base/lists.ts';
import { listed, shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { detect } from '../core/findings/detect.ts';
import { diffOf } from '../core/harness/diff.ts';
import { DISMISSED_PATH } from '../core/harness/dismissed.ts';
import { applyEdit } from '../core/harness/edit.ts';
import type { Harness } from '../core/harness/harness.ts';
import { dismissedIn, HOW_TO_UNDO, isDismissed } from '../core/proposals/dismissals.ts';
import { knownIn } from '../core/proposals/states.ts';
import { renamesIn } from '../core/remedy/renames.ts';
import { type Weakness, withoutRoutine } from '../core/remedy/weakness.ts';
import { describeRename } from '../core/report/upkeep.ts';
import { messagesIn } from '../core/sessions/messages.ts';
import { inWindow } from '../core/sessions/window.ts';
import { analysed, expectedTokens, investigate } from '../core/survey/investigate.ts';
import { AFTER_DISMISSAL, soundHarness, worded, writeDismissal, writeEdit } from './choices.ts';
import { connectToModel, modelHint, type ModelOptions } from './model.ts';
import { bestOf, scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';
import { gatherSessions } from './sessions.ts';
import { printJson, withFeedback, wrap } from './terminal.ts';

export type ScanOptions = ModelOptions & {
  repo?: string;
  all?: boolean;
  only?: string;
  line?: string;
  apply?: boolean;
  json?: boolean;
};

export async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const { only, line, apply, json } = options;
  const repository = options.repo ?? (await repositoryAround());
  const scanned = await scanOf(paths, repository, options);
  let { result } = scanned;
  // A transcript that is pasted into the terminal uses up standard input.
  const isAttended = process.stdin.isTTY && process.stdin.readable && process.stdout.isTTY;
  const hasChoice = withoutRoutine(result.weaknesses).length > 0;
  if (isAttended && hasChoice && only === undefined && !apply && !json)
    return (await import('./choose.ts')).choose(result, repository, scanned.judged);

  if (only !== undefined) {
    const picked = await pick(only, scanned);
    const found = picked.weakness;
    result = picked.result;
    if (result.dismissed.includes(found))
      throw new InputError(`${found.id} is dismissed. ${HOW_TO_UNDO}`);
    const chosen = line === undefined ? found : worded(found, line, result.harness);
    if (apply && chosen.verdict !== 'change')
      throw new InputError(
        `${chosen.id} has no change. ${chosen.reason} Give one with --line TEXT.`,
      );
    result = { ...result, weaknesses: [chosen], rename: undefined, isChosen: true };
  }
  const change = apply ? (bestOf(result) ?? result.rename)?.change : undefined;
  if (change) await writeEdit(change.edit, repository);
  if (json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

export async function dismiss(id: string, paths: string[], options: ScanOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const { weakness, result } = await pick(id, await scanOf(paths, repository, options));
  await writeDismissal(weakness, result.sessions, repository);
  if (options.json) printJson({ id: weakness.id, title: weakness.title, file: DISMISSED_PATH });
  else
    console.log(`${wrap(`Dismissed ${weakness.id}: ${weakness.title}`)}\n${wrap(AFTER_DISMISSAL)}`);
}

type Scanned = {
  result: ScanResult;
  /** The result for a harness, with no call to a model. A picked weakness needs no more evidence. */
  judged: (harness: Harness, picked?: string) => Promise<ScanResult>;
};

/** Reads the sessions and asks the model. */
export function scanOf(
  paths: string[],
  repository: string,
  options: ScanOptions,
): Promise<Scanned> {
  return withFeedback(async (feedback) => {
    const connected = await connectToModel(options, feedback);
    const harness = await soundHarness(repository);
    feedback.warnings.push(...harness.unreadable);
    const ciRuns: CiRun[] = [];
    const all = await gatherSessions(paths, repository, feedback, {
      onCiLog: (log, file) => ciRuns.push(savedRun(log, file)),
      checkpoints: true,
    });
    const sessions = options.all ? all : inWindow(all, harness.settings.window);
    feedback.show('Looking for what recurs');
    const muted = dismissedIn(harness);
    const inquiry = {
      origins: sessions,
      findings: sessions.flatMap(detect),
      sessions,
      ciRuns,
      harness,
      known: knownIn([], { muted }),
      decisions: muted,
      now: new Date(),
    };
    connected?.expect(await expectedTokens(inquiry));
    const round = connected && (await investigate({ ...inquiry, isAsked: true }, connected.model));
    const failures = unique(round?.errors.map(({ message }) => message) ?? []);
    feedback.warnings.push(
      ...failures.map((it) => `${it} The result is what there is without that answer.`),
    );
    if (round?.survey.last?.leftOut && failures.length === 0)
      feedback.warnings.push(round.survey.last.leftOut);

    async function judged(current: Harness, picked?: string): Promise<ScanResult> {
      const isWanted = (id: string): boolean => picked !== undefined && id.startsWith(picked);
      const asked = { ...inquiry, harness: current, isWanted };
      const { weaknesses: found, grounds } = await (round
        ? analysed(asked, round)
        : analyse(asked));
      const dismissed = found.filter((it) => isDismissed(it, current));
      const weaknesses = without(found, dismissed);
      return {
        harness: current,
        sessions,
        ciLogs: ciRuns.map(({ branch }) => branch),
        olderCount: all.length - sessions.length,
        weaknesses,
        dismissed,
        rename: weaknesses.some(({ change }) => change) ? undefined : await firstRename(current),
        sessionCount: grounds.sessionCount,
        unread: round
          ? undefined
          : { messages: messagesIn(sessions).length, flags: await modelHint() },
        modelUse: !round ? 'none' : failures.length > 0 ? 'partial' : 'full',
        modelTokens: connected?.tokensUsed() ?? 0,
      };
    }
    return { result: await judged(harness), judged };
  });
}

/** The weakness whose id starts so. It may be one that only `retro` lists, such as a repeat in one session. */
export async function pick(
  typed: string,
  { result: usual, judged }: Scanned,
): Promise<{ weakness: Weakness; result: ScanResult }> {
  const prefix = typed.toLowerCase();
  const id = startingWith(prefix, usual).length > 0 ? weaknessWith(prefix, usual).id : prefix;
  const result = await judged(usual.harness, id);
  return { weakness: weaknessWith(id, result), result };
}

function startingWith(prefix: string, { weaknesses, dismissed }: ScanResult): Weakness[] {
  return [...weaknesses, ...dismissed].filter(({ id }) => prefix && id.startsWith(prefix));
}

function weaknessWith(prefix: string, result: ScanResult): Weakness {
  const matches = startingWith(prefix, result);
  const [found, other] = matches;
  if (other)
    throw new InputError(
      `"${prefix}" could be ${listed(
        matches.map(({ id }) => id),
        'disjunction',
      )}. Give more of the id.`,
    );
  if (found) return found;
  const model = result.unread
    ? ' For one that the model found, add the same --model or --via.'
    : '';
  throw new InputError(
    `No weakness has the id "${prefix}". \`harnessmith scan\` lists the ids: name the same sessions here.${model}`,
  );
}

async function firstRename(harness: Harness): Promise<ScanResult['rename']> {
  const [rename] = await renamesIn(harness);
  if (!rename) return undefined;
  const { path } = rename.edit;
  const text = harness.files.get(path);
  return {
    ...describeRename(rename),
    diff: diffOf(path, text, applyEdit(rename.edit, text) ?? ''),
  };
}

/** A saved log counts as an agent's change. Logs that fetched the same thing are one change. */
function savedRun(log: CiLog, file: string): CiRun {
  return {
    key: file,
    sha: shortHash(log.checkout ?? file, 40),
    branch: file,
    isDefaultBranch: false,
    isFork: false,
    workflow: '',
    hasPassed: false,
    at: '',
    agent: 'text',
    failures: [{ ...log, job: file }],
  };
}
