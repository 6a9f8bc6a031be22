import { difference } from 'es-toolkit';
import { repositoryAround } from '../adapters/local/git.ts';
import { InputError } from '../core/base/input-error.ts';
import { listed } from '../core/base/text.ts';
import { DISMISSED_PATH } from '../core/harness/dismissed.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Grounds } from '../core/judge/grounds.ts';
import { expectedTokens, judge, type Judgement } from '../core/judge/judge.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import { decisionsIn, HOW_TO_UNDO } from '../core/proposals/decisions.ts';
import { NO_WISHES } from '../core/proposals/wishes.ts';
import { recordOf } from '../core/record/record.ts';
import { accountOf } from '../core/report/account.ts';
import { inGroup } from '../core/report/account-text.ts';
import { inWindow } from '../core/sessions/window.ts';
import {
  afterHiding,
  type Hiding,
  soundHarness,
  worded,
  writeDismissal,
  writeEdit,
} from './choices.ts';
import { offerModel } from './consent.ts';
import { ledgerOf, localEvidence } from './ledger.ts';
import { connectToModel, modelHint, type ModelOptions } from './model.ts';
import { guarded } from './privacy.ts';
import { bestOf, choicesIn, scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';

import { printJson, withFeedback, wrap } from './terminal.ts';

export type ScanOptions = ModelOptions & {
  repo?: string;
  all?: boolean;
  only?: string;
  line?: string;
  apply?: boolean;
  waiting?: boolean;
  json?: boolean;
};

export async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const { only, line, apply, json } = options;
  const repository = options.repo ?? (await repositoryAround());
  const isBare = only === undefined && !apply && !json;
  const scanned = await scanOf(paths, repository, options, isBare);
  let result: ScanResult = { ...scanned.result, listsWaiting: options.waiting };
  // A transcript that is pasted into the terminal uses up standard input.
  const isAttended = process.stdin.isTTY && process.stdin.readable && process.stdout.isTTY;
  const hasChoice = choicesIn(result).length > 0;
  if (isAttended && hasChoice && isBare)
    return (await import('./choose.ts')).choose(result, repository, scanned.judged);

  if (only !== undefined) {
    const picked = await pick(only, scanned, line === undefined);
    const found = picked.weakness;
    result = picked.result;
    const { state } = result.account.find(({ id }) => id === found.id) ?? {};
    if (state === 'muted' || state === 'done')
      throw new InputError(
        `${found.id} is ${state === 'done' ? 'marked done' : 'dismissed'}. ${HOW_TO_UNDO}`,
      );
    const chosen = line === undefined ? found : worded(found, line, result.harness);
    if (apply && chosen.verdict !== 'change')
      throw new InputError(
        `${chosen.id} has no change. ${chosen.reason} Give one with --line TEXT.`,
      );
    result = { ...result, ...accountIn([chosen], result.harness), isChosen: true };
  }
  const change = apply ? bestOf(result)?.change : undefined;
  if (change) await writeEdit(change.edit, repository);
  if (json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

export async function hide(
  how: Hiding,
  id: string,
  paths: string[],
  options: ScanOptions,
): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const { weakness } = await pick(id, await scanOf(paths, repository, options));
  await writeDismissal(how, weakness, repository);
  if (options.json) printJson({ id: weakness.id, title: weakness.title, file: DISMISSED_PATH });
  else
    console.log(
      `${wrap(`${how === 'done' ? 'Done with' : 'Dismissed'} ${weakness.id}: ${weakness.title}`)}\n${wrap(afterHiding(how))}`,
    );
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
    const { sessions: all, ciRuns } = await localEvidence(paths, repository, feedback);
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
      const seen = found.filter(({ sources, state }) => sources > 0 || state !== 'routine');

      const hasVerdicts = connected ?? (ledger.surveyed && !ledger.failure);
      return {
        harness: current,
        sessions,
        ciLogs: ciRuns.map(({ branch }) => branch),
        olderCount: all.length - sessions.length,
        ...accountIn(seen, current),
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

function accountIn(all: Weakness[], harness: Harness): Pick<ScanResult, 'account' | 'weaknesses'> {
  const account = accountOf({
    harness,
    weaknesses: all,
    proposals: [],
    standings: new Map(),
    wishes: NO_WISHES,
  });
  const hidden = inGroup(account, 'hidden').flatMap(({ weakness }) => weakness ?? []);
  return { account, weaknesses: difference(all, hidden) };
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

function startingWith(prefix: string, { account }: ScanResult): Weakness[] {
  return account.flatMap(({ id, weakness }) => (prefix && id.startsWith(prefix) && weakness) || []);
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
