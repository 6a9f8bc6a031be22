import { repositoryAround } from '../adapters/local/git.ts';
import { InputError } from '../core/base/input-error.ts';
import { without } from '../core/base/lists.ts';
import { listed, shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { DISMISSED_PATH } from '../core/harness/dismissed.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Grounds } from '../core/judge/grounds.ts';
import { expectedTokens, judge, type Judgement } from '../core/judge/judge.ts';
import { type Weakness, withoutRoutine } from '../core/ledger/weakness.ts';
import { HOW_TO_UNDO, isDismissed } from '../core/proposals/dismissals.ts';
import { decisionsIn } from '../core/proposals/proposal.ts';
import { NO_WISHES } from '../core/proposals/wishes.ts';
import { recordOf } from '../core/record/record.ts';
import { inWindow } from '../core/sessions/window.ts';
import { AFTER_DISMISSAL, soundHarness, worded, writeDismissal, writeEdit } from './choices.ts';
import { offerModel } from './consent.ts';
import { ledgerOf } from './ledger.ts';
import { connectToModel, modelHint, type ModelOptions } from './model.ts';
import { guarded } from './privacy.ts';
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
  const isBare = only === undefined && !apply && !json;
  const scanned = await scanOf(paths, repository, options, isBare);
  let { result } = scanned;
  // A transcript that is pasted into the terminal uses up standard input.
  const isAttended = process.stdin.isTTY && process.stdin.readable && process.stdout.isTTY;
  const hasChoice = withoutRoutine(result.weaknesses).length > 0;
  if (isAttended && hasChoice && isBare)
    return (await import('./choose.ts')).choose(result, repository, scanned.judged);

  if (only !== undefined) {
    const picked = await pick(only, scanned, line === undefined);
    const found = picked.weakness;
    result = picked.result;
    if (result.dismissed.includes(found))
      throw new InputError(`${found.id} is dismissed. ${HOW_TO_UNDO}`);
    const chosen = line === undefined ? found : worded(found, line, result.harness);
    if (apply && chosen.verdict !== 'change')
      throw new InputError(
        `${chosen.id} has no change. ${chosen.reason} Give one with --line TEXT.`,
      );
    result = { ...result, weaknesses: [chosen], isChosen: true };
  }
  const change = apply ? bestOf(result)?.change : undefined;
  if (change) await writeEdit(change.edit, repository);
  if (json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

export async function dismiss(id: string, paths: string[], options: ScanOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const { weakness } = await pick(id, await scanOf(paths, repository, options));
  await writeDismissal(weakness, repository);
  if (options.json) printJson({ id: weakness.id, title: weakness.title, file: DISMISSED_PATH });
  else
    console.log(`${wrap(`Dismissed ${weakness.id}: ${weakness.title}`)}\n${wrap(AFTER_DISMISSAL)}`);
}

type Scanned = {
  result: ScanResult;
  /** The result for a harness. A picked weakness needs no more evidence, and only `mayAsk` calls a model. */
  judged: (harness: Harness, picked?: string, mayAsk?: boolean) => Promise<ScanResult>;
};

/** Reads the sessions and asks the model. With `offersModel`, a person at a terminal is offered one. */
export function scanOf(
  paths: string[],
  repository: string,
  options: ScanOptions,
  offersModel = false,
): Promise<Scanned> {
  return withFeedback(async (feedback) => {
    let connected = await connectToModel(options, feedback);
    const harness = await soundHarness(repository);
    feedback.warnings.push(...harness.unreadable);
    const ciRuns: CiRun[] = [];
    const all = await gatherSessions(paths, repository, feedback, {
      onCiLog: (log, file) => ciRuns.push(savedRun(log, file)),
      checkpoints: true,
    });
    const sessions = options.all ? all : inWindow(all, harness.settings.window);
    feedback.show('Looking for what recurs');
    const record = recordOf({ sessions, ciRuns }, harness.settings);
    const isOneSession = record.sessionCount === 1 && ciRuns.length === 0;
    const groundsFor = (current: Harness, picked?: string): Grounds => ({
      record,
      harness: current,
      decisions: decisionsIn([], NO_WISHES, current),
      isWanted: (id) => picked !== undefined && id.startsWith(picked),
      isOneSession,
    });
    const tokens = (): Promise<number> => expectedTokens(groundsFor(harness));
    if (offersModel && options.model === undefined && record.sessionCount + ciRuns.length > 0)
      connected = await offerModel(repository, tokens, options, feedback);
    connected?.expect(await tokens());

    const kept = await ledgerOf(repository, isOneSession ? record.roots[0]?.id : undefined);
    const asking = connected && {
      ...connected,
      model: await guarded(connected.model, harness, repository),
      now: new Date(),
      isAsked: true,
    };
    const first = await judge(groundsFor(harness), kept.ledger, asking);
    const { ledger } = first;
    await kept.keep(ledger);
    if (connected && ledger.surveyed?.leftOut) feedback.warnings.push(ledger.surveyed.leftOut);
    const readTo = ledger.surveyed?.readTo ?? {};
    const unread = record.messages.filter(({ session, line }) => line > (readTo[session.id] ?? 0));
    const flags = connected ? undefined : await modelHint();

    function resultOf({ weaknesses: found }: Judgement, current: Harness): ScanResult {
      const seen = found.filter(({ sources, change }) => sources > 0 || change);
      const dismissed = seen.filter((it) => isDismissed(it, current));
      const hasVerdicts = connected ?? (ledger.surveyed && !ledger.failure);
      return {
        harness: current,
        sessions,
        ciLogs: ciRuns.map(({ branch }) => branch),
        olderCount: all.length - sessions.length,
        weaknesses: without(seen, dismissed),
        dismissed,
        sessionCount: record.sessionCount,
        unread: flags === undefined ? undefined : { messages: unread.length, flags },
        judgedOn: !connected && hasVerdicts ? ledger.surveyed?.at.slice(0, 10) : undefined,
        modelUse: first.errors.length > 0 ? 'partial' : hasVerdicts ? 'full' : 'none',
        modelTokens: connected?.tokensUsed() ?? 0,
      };
    }
    return {
      result: resultOf(first, harness),
      async judged(current, picked, mayAsk) {
        const isAsking = mayAsk && first.errors.length === 0;
        return resultOf(
          await judge(groundsFor(current, picked), ledger, isAsking ? asking : undefined),
          current,
        );
      },
    };
  });
}

/** The weakness whose id starts so. It may be one that only `retro` lists, such as a repeat in one session. */
export async function pick(
  typed: string,
  { result: usual, judged }: Scanned,
  mayAsk = false,
): Promise<{ weakness: Weakness; result: ScanResult }> {
  const prefix = typed.toLowerCase();
  const id = startingWith(prefix, usual).length > 0 ? weaknessWith(prefix, usual).id : prefix;
  const result = await judged(usual.harness, id, mayAsk);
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
