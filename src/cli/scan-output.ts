import { takeRight, uniqBy } from 'es-toolkit';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { paragraphs } from '../core/base/layout.ts';
import { clip, listed, plural } from '../core/base/text.ts';
import type { Harness } from '../core/harness/harness.ts';
import { RULES_PATH } from '../core/harness/wiring.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import type { Audience } from '../core/proposals/proposal.ts';
import * as items from '../core/report/account.ts';
import type { Item } from '../core/report/account.ts';
import { describePullRequest } from '../core/report/pull-request.ts';
import { code } from '../core/report/quoting.ts';
import { duration, timeInWords, timeSpentIn } from '../core/report/time.ts';
import { markdownAsText, paint, paintDiff, wrap } from './terminal.ts';

const MOST_CHOICES = 10;
const MOST_DIFF_LINES = 60;
export const EXAMPLES = 5;
const NOTHING_FOUND =
  'No sessions of this repository were found. I looked in the folders where agents keep them, such as ~/.claude/projects and ~/.codex/sessions, for those that ran in this checkout. Name a transcript, or a folder of them.';
const HOW_TO_CHOOSE =
  '--only ID picks a weakness, and --line TEXT words its change. `harnessmith done ID` hides one that you have dealt with, and `harnessmith dismiss ID` drops it for good.';

type Described = Record<'title' | 'body' | 'diff', string>;
export type ScanResult = Pick<Audience, 'modelUse' | 'sessionCount'> & {
  harness: Harness;
  sessions: SessionFile[];
  ciLogs: string[];
  /** Sessions outside the window. */
  olderCount: number;
  account: Item[];
  /** Best first, without what is dismissed or done. */
  weaknesses: Weakness[];
  listsWaiting: boolean;
  /** A person has picked the one weakness in `weaknesses`. */
  isChosen?: boolean;
  modelTokens: number;
  /** With no model: how many of people's messages nothing has read, and the flags that would. */
  unread?: { messages: number; flags: string };
  /** With no model now: the day on which one gave the verdicts that are shown. */
  judgedOn?: string;
  /** The result for a harness. A picked weakness needs no more evidence, and only `mayAsk` calls a model. */
  judged: (harness: Harness, picked?: string, mayAsk?: boolean) => Promise<ScanResult>;
};

export function scanAsJson(result: ScanResult): object {
  const { account, sessions, sessionCount } = result;
  const idsOf = (state: Item['state']): string[] =>
    account.flatMap((it) => (it.state === state ? it.id : []));
  const fileOf = filesOf(result);
  const detailsOf = ({ change, occurrences, ...it }: Weakness): object => ({
    verdict: it.verdict,
    reason: it.verdict === 'change' ? null : it.reason,
    evidence: occurrences.map(({ session, line, quote }) => {
      return { file: fileOf.get(session.id), line, quote: clip(quote, 300) };
    }),
    change: change ? { kind: change.edit.kind, diff: change.diff } : null,
  });
  return {
    sessions: sessionCount,
    weaknesses: account.flatMap(({ weakness, ...it }) =>
      weakness && it.group !== 'hidden' ? { ...items.itemAsJson(it), ...detailsOf(weakness) } : [],
    ),
    dismissed: idsOf('muted'),
    done: idsOf('done'),
    pullRequest: pullRequestOf(result) ?? null,
    modelTokens: result.modelTokens,
    unreadMessages: result.unread?.messages ?? 0,
    ciLogs: result.ciLogs.length,
    time: (sessionCount === 1 && timeSpentIn(sessions)) || null,
  };
}

export function scanAsText(result: ScanResult, wasApplied: boolean): string {
  const { isChosen, account, sessions, listsWaiting } = result;
  if (sessions.length + result.ciLogs.length + account.length === 0) return wrap(NOTHING_FOUND);
  const time = result.sessionCount === 1 && timeSpentIn(sessions);
  const pullRequest = pullRequestAsText(result);
  const choices = listsWaiting ? choicesIn(result) : items.inGroup(account, 'change', 'person');
  const noChange = isChosen
    ? 'It has no change. If you know the fix, give the line with --line TEXT.'
    : items.NO_CHANGE[result.modelUse];
  const written = wasApplied ? 'The change is written' : '--apply writes this change';
  return paragraphs(
    whatWasRead(result),
    isChosen
      ? account.map((it) => itemAsText(it, result, pullRequest ? 1 : EXAMPLES)).join('')
      : accountAsText(account, result, 1),
    time && wrap(`It took ${duration(time.totalMs)}: ${timeInWords(time)}`),
    pullRequest ? `${pullRequest}\n\n${written} to the working tree.` : noChange,
    !isChosen && choices.length > 0 && wrap(HOW_TO_CHOOSE),
    whatWasNotRead(result),
  );
}

export function whatWasRead(result: ScanResult): string {
  const { sessionCount, ciLogs, olderCount, modelUse, modelTokens, judgedOn } = result;
  const logs = ciLogs.length > 0 ? ` and ${plural(ciLogs.length, 'CI log')}` : '';
  const missing = modelUse === 'partial' ? ', and some answers missing' : '';
  const spent = `with the model (${plural(modelTokens, 'token')}${missing})`;
  const how = modelUse === 'none' ? 'without a model' : spent;
  const earlier = judgedOn && `with the model's verdicts of ${judgedOn}`;
  const older = olderCount > 0 ? ` --all would add ${plural(olderCount, 'older transcript')}.` : '';
  return `Read ${plural(sessionCount, 'session')}${logs} ${earlier ?? how}.${older}`;
}

export function whatWasNotRead({ unread, weaknesses }: ScanResult): string | undefined {
  const gains = [
    weaknesses.some(({ state }) => state === 'no fix') && 'judge what is only counted',
    unread?.messages && `read ${plural(unread.messages, 'message')} from people`,
  ].filter((it) => typeof it === 'string');
  return gains[0] && unread && `A model would ${listed(gains)}: harnessmith scan ${unread.flags}`;
}

/** What a person is asked about. */
export function choicesIn({ account }: ScanResult): Item[] {
  return items.inGroup(account, 'change', 'person', 'waiting').slice(0, MOST_CHOICES);
}

export function accountAsText(account: Item[], result: ScanResult, examples: number): string {
  const under = (it: Item): string[] => examplesOf(it, result, examples);
  const waiting = result.listsWaiting ? undefined : { command: 'scan --waiting' };
  return markdownAsText(items.accountText(account, { under, waiting }));
}

export function itemAsText(item: Item, result: ScanResult, examples: number): string {
  const lines = [items.itemText(item, '\n'), ...examplesOf(item, result, examples)];
  return markdownAsText(lines.join('\n- '));
}

/** Its latest occurrences, each from another session. */
function examplesOf({ weakness }: Item, result: ScanResult, count: number): string[] {
  const files = filesOf(result);
  const apart = uniqBy(weakness?.occurrences ?? [], ({ session }) => session.rootId);
  return takeRight(apart, count).map(
    (it) => `${code(`${files.get(it.session.id)}:${it.line}`)} ${code(clip(it.quote, 92))}`,
  );
}

/** For the best weakness that has a change. */
function pullRequestOf({ weaknesses, sessionCount, modelUse }: ScanResult): Described | undefined {
  const best = weaknesses.find(({ change }) => change);
  if (!best?.change) return undefined;
  const audience = { sessionCount, to: 'terminal' as const, modelUse };
  return { ...describePullRequest(best, best.change, audience), diff: best.change.diff };
}

export function pullRequestAsText(result: ScanResult): string | undefined {
  const { title, body = '', diff = '' } = pullRequestOf(result) ?? {};
  // A hook's whole diff holds the guard, and a move's its section twice. Those are too long to show.
  const isLong = diff.includes(`+++ b/${RULES_PATH}`) || diff.split('\n').length > MOST_DIFF_LINES;
  const text = markdownAsText(body, (lines) =>
    (isLong ? lines : diff.trimEnd().split('\n')).map((line) => paintDiff(line)),
  );
  const rule = paint('gray', '── The pull request '.padEnd(80, '─'));
  return title && paragraphs(rule, paint('bold', title), text);
}

function filesOf({ sessions, ciLogs }: ScanResult): Map<string, string> {
  const logs = ciLogs.map((file) => ({ id: `change ${file}`, file }));
  return new Map([...sessions, ...logs].map(({ id, file }) => [id, file]));
}
