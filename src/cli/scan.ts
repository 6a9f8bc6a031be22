import { difference } from 'es-toolkit';
import { ledgerOf } from '../adapters/local/ledger.ts';
import { InputError } from '../core/base/input-error.ts';
import { listed } from '../core/base/text.ts';
import type { CiRun } from '../core/ci/run.ts';
import { DISMISSED_PATH, type Harness } from '../core/harness/harness.ts';
import type { Grounds } from '../core/judge/grounds.ts';
import { expectedTokens, judge } from '../core/judge/judge.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import { decisionsIn, HOW_TO_UNDO } from '../core/proposals/decisions.ts';
import { NO_WISHES } from '../core/proposals/proposal.ts';
import { recordOf } from '../core/record/record.ts';
import { accountOf, inGroup } from '../core/report/account.ts';
import { inWindow } from '../core/sessions/window.ts';
import { type Hiding, soundHarness, worded, writeEdit, writeHiding } from './choices.ts';
import { connectToModel, modelHint, type ModelOptions, offerModel } from './model.ts';
import { guarded } from './privacy.ts';
import { choicesIn, scanAsJson, scanAsText, type ScanResult } from './scan-output.ts';
import { gatherSessions } from './sessions.ts';
import { canAsk, type Options, print, printJson, withFeedback, wrap } from './terminal.ts';

export type Flags = Options & ModelOptions & { all?: boolean; waiting?: boolean };
type Picked = [Weakness, ScanResult];
type Choice = { only?: string; line?: string; apply?: boolean };

export async function scan(paths: string[], options: Flags & Choice): Promise<void> {
  const { only, line, apply, json, repository } = options;
  const isBare = only === undefined && !apply && !json;
  let result = await scanOf(paths, options, isBare);
  if (isBare && canAsk() && process.stdout.isTTY && choicesIn(result).length > 0)
    return (await import('./choose.ts')).choose(result, repository);

  if (only !== undefined) {
    const [found, picked] = await pick(only, result, line === undefined);
    const { id, state } = picked.account.find((it) => it.id === found.id) ?? {};
    if (state === 'muted') throw new InputError(`${id} is dismissed. ${HOW_TO_UNDO}`);
    if (state === 'done') throw new InputError(`${id} is marked done. ${HOW_TO_UNDO}`);
    const chosen = line === undefined ? found : worded(found, line, picked.harness);
    if (apply && chosen.verdict !== 'change')
      throw new InputError(`${id} has no change. ${chosen.reason} Give one with --line TEXT.`);
    result = { ...picked, ...accountIn([chosen], picked.harness), isChosen: true };
  }
  const change = apply && result.weaknesses.find((it) => it.change)?.change;
  if (change) await writeEdit(change.edit, repository);
  if (json) printJson({ ...scanAsJson(result), applied: Boolean(change) });
  else console.log(scanAsText(result, Boolean(change)));
}

export async function hide(how: Hiding, id: string, args: string[], flags: Flags): Promise<void> {
  const [weakness] = await pick(id, await scanOf(args, flags));
  const advice = await writeHiding(how, weakness, flags.repository);
  const done = `${how === 'done' ? 'Done with' : 'Dismissed'} ${weakness.id}: ${weakness.title}`;
  const data = { id: weakness.id, title: weakness.title, file: DISMISSED_PATH };
  print(flags, data, `${wrap(done)}\n${wrap(advice)}`);
}

/** Reads the sessions and asks the model. With `offers`, a person at a terminal is offered one. */
export function scanOf(paths: string[], options: Flags, offers = false): Promise<ScanResult> {
  const { repository } = options;
  return withFeedback(async (feedback) => {
    let connected = await connectToModel(options, feedback);
    const harness = await soundHarness(repository);
    feedback.warnings.push(...harness.unreadable);
    const ciRuns: CiRun[] = [];
    const all = await gatherSessions(paths, repository, feedback, { ciRuns, checkpoints: true });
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
    if (offers && options.model === undefined && record.sessionCount + ciRuns.length > 0)
      connected = await offerModel(options, tokens, feedback);
    connected?.expect(await tokens());

    const kept = await ledgerOf(repository, isOneSession ? record.roots[0]?.id : undefined);
    const model = connected && (await guarded(connected.model, harness, repository));
    const asking = model && { model, name: connected?.name, now: new Date(), isAsked: true };
    const { ledger, weaknesses, errors } = await judge(groundsFor(harness), kept.ledger, asking);
    await kept.keep(ledger);
    const { leftOut, readTo = {}, at } = ledger.surveyed ?? {};
    if (connected && leftOut) feedback.warnings.push(leftOut);
    const unread = record.messages.filter(({ session, line }) => line > (readTo[session.id] ?? 0));
    const judgedOn = connected || ledger.failure ? undefined : at?.slice(0, 10);
    const use = connected || judgedOn ? 'full' : 'none';
    const flags = await modelHint();

    const resultOf = (found: Weakness[], current: Harness): ScanResult => ({
      harness: current,
      sessions,
      ciLogs: ciRuns.map(({ branch }) => branch),
      olderCount: all.length - sessions.length,
      ...accountIn(found.filter(isWorthListing), current),
      sessionCount: record.sessionCount,
      // In one session nothing reaches the threshold, so what waits is all that there is to see.
      listsWaiting: options.waiting || record.sessionCount === 1,
      unread: connected ? undefined : { messages: unread.length, flags },
      judgedOn,
      modelUse: errors.length > 0 ? 'partial' : use,
      modelTokens: connected?.tokensUsed() ?? 0,
      async judged(changed, picked, mayAsk) {
        const again = mayAsk && errors.length === 0 ? asking : undefined;
        const judgement = await judge(groundsFor(changed, picked), ledger, again);
        return resultOf(judgement.weaknesses, changed);
      },
    });
    return resultOf(weaknesses, harness);
  });
}

const isWorthListing = (it: Weakness): boolean => it.sources > 0 || it.state !== 'routine';

function accountIn(all: Weakness[], harness: Harness): Pick<ScanResult, 'account' | 'weaknesses'> {
  const undecided = { proposals: [], standings: new Map(), wishes: NO_WISHES };
  const account = accountOf({ ...undecided, harness, weaknesses: all });
  const hidden = inGroup(account, 'hidden').flatMap(({ weakness }) => weakness ?? []);
  return { account, weaknesses: difference(all, hidden) };
}

/** The weakness whose id starts so. It may be one that only `retro` lists, such as a repeat in one session. */
export async function pick(typed: string, usual: ScanResult, mayAsk = false): Promise<Picked> {
  const prefix = startingWith(typed.toLowerCase(), usual)?.id ?? typed.toLowerCase();
  const result = await usual.judged(usual.harness, prefix, mayAsk);
  const found = startingWith(prefix, result);
  if (found) return [found, result];
  const hint = result.unread ? ' For one that the model found, add the same --model or --via.' : '';
  const advice = '`harnessmith scan` lists the ids: name the same sessions here.';
  throw new InputError(`No weakness has the id "${prefix}". ${advice}${hint}`);
}

function startingWith(prefix: string, { account }: ScanResult): Weakness | undefined {
  const found = account.filter(({ id, weakness }) => prefix && weakness && id.startsWith(prefix));
  const ids = found.map(({ id }) => id);
  if (ids.length < 2) return found[0]?.weakness;
  throw new InputError(`"${prefix}" could be ${listed(ids, 'disjunction')}. Give more of the id.`);
}
