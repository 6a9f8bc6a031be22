import { uniqBy } from 'es-toolkit';
import type { SessionFile } from '../adapters/local/discovery.ts';

import { clip, listed, plural } from '../core/base/text.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import type { Audience } from '../core/proposals/overview.ts';
import type { Item } from '../core/report/account.ts';
import {
  accountText,
  inGroup,
  itemAsJson,
  itemText,
  NO_CHANGE,
} from '../core/report/account-text.ts';
import { describePullRequest } from '../core/report/pull-request.ts';
import { code } from '../core/report/quoting.ts';
import { duration, timeInWords, type TimeSpent, timeSpentIn } from '../core/report/time.ts';
import { markdownAsText } from './markdown.ts';

import { type Proposed, pullRequestAsText } from './pull-request-text.ts';
import { wrap } from './terminal.ts';

const MOST_CHOICES = 10;
export const EXAMPLES = 5;

export type ScanResult = {
  harness: Harness;
  sessions: SessionFile[];
  ciLogs: string[];
  /** Sessions outside the window. */
  olderCount: number;
  account: Item[];
  /** Best first, without what is dismissed or done. */
  weaknesses: Weakness[];
  listsWaiting?: boolean;
  /** A person has picked the one weakness in `weaknesses`. */
  isChosen?: boolean;

  sessionCount: number;
  modelUse: Audience['modelUse'];
  modelTokens: number;
  /** With no model: how many of people's messages nothing has read, and the flags that would. */
  unread?: { messages: number; flags: string };
  /** With no model now: the day on which one gave the verdicts that are shown. */
  judgedOn?: string;
};

export function scanAsJson(result: ScanResult): object {
  const files = filesOf(result);
  const idsOf = (state: Item['state']): string[] =>
    result.account.flatMap((it) => (it.state === state ? it.id : []));
  return {
    sessions: result.sessionCount,
    weaknesses: result.account.flatMap(({ weakness, ...item }) =>
      !weakness || item.group === 'hidden'
        ? []
        : {
            ...itemAsJson(item),
            verdict: weakness.verdict,
            reason: weakness.verdict === 'change' ? null : weakness.reason,

            evidence: weakness.occurrences.map(({ session, line, quote }) => ({
              file: files.get(session.id),
              line,
              quote: clip(quote, 300),
            })),
            change: weakness.change
              ? { kind: weakness.change.edit.kind, diff: weakness.change.diff }
              : null,
          },
    ),
    dismissed: idsOf('muted'),
    done: idsOf('done'),
    pullRequest: pullRequestOf(result) ?? null,
    modelTokens: result.modelTokens,
    unreadMessages: result.unread?.messages ?? 0,
    ciLogs: result.ciLogs.length,
    time: timeOf(result) ?? null,
  };
}

export function scanAsText(result: ScanResult, wasApplied: boolean): string {
  const { isChosen, account } = result;
  if (result.sessions.length + result.ciLogs.length + account.length === 0) {
    return wrap(
      'No sessions of this repository were found. I looked in the folders where agents keep them, such as ~/.claude/projects and ~/.codex/sessions, for those that ran in this checkout. Name a transcript, or a folder of them.',
    );
  }
  const time = timeOf(result);

  const pullRequest = pullRequestOf(result);
  const sections = [
    whatWasRead(result),
    isChosen
      ? account.map((it) => itemAsText(it, result, pullRequest ? 1 : EXAMPLES)).join('')
      : accountAsText(account, result),
    time && wrap(`It took ${duration(time.totalMs)}: ${timeInWords(time)}`),

    pullRequest && pullRequestAsText(pullRequest),
    !pullRequest &&
      (isChosen
        ? 'It has no change. If you know the fix, give the line with --line TEXT.'
        : NO_CHANGE[result.modelUse]),
    pullRequest &&
      (wasApplied
        ? 'The change is written to the working tree.'
        : '--apply writes this change to the working tree.'),
    !isChosen &&
      (listsWaiting(result) ? choicesIn(result) : inGroup(account, 'change', 'person')).length >
        0 &&
      wrap(
        '--only ID picks a weakness, and --line TEXT words its change. `harnessmith done ID` hides one that you have dealt with, and `harnessmith dismiss ID` drops it for good.',
      ),
    whatWasNotRead(result),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function whatWasRead(result: ScanResult): string {
  const { sessionCount, ciLogs, olderCount, modelUse, modelTokens } = result;
  const logs = ciLogs.length > 0 ? ` and ${plural(ciLogs.length, 'CI log')}` : '';
  const how = result.judgedOn
    ? `with the model's verdicts of ${result.judgedOn}`
    : modelUse === 'none'
      ? 'without a model'
      : `with the model (${plural(modelTokens, 'token')}${modelUse === 'partial' ? ', and some answers missing' : ''})`;
  const older = olderCount > 0 ? ` --all would add ${plural(olderCount, 'older transcript')}.` : '';

  return `Read ${plural(sessionCount, 'session')}${logs} ${how}.${older}`;
}

export function whatWasNotRead({ unread, weaknesses }: ScanResult): string | undefined {
  const isCounted = weaknesses.some(({ state }) => state === 'no fix');
  const gains = [
    isCounted && 'judge what is only counted',
    unread?.messages && `read ${plural(unread.messages, 'message')} from people`,
  ].filter((it) => typeof it === 'string');
  return unread && gains.length > 0
    ? `A model would ${listed(gains)}: harnessmith scan ${unread.flags}`
    : undefined;
}

/** What a person is asked about. */
export function choicesIn({ account }: ScanResult): Item[] {
  return inGroup(account, 'change', 'person', 'waiting').slice(0, MOST_CHOICES);
}

/** In one session nothing reaches the threshold, so what waits is all that there is to see. */
function listsWaiting(result: ScanResult): boolean {
  return Boolean(result.listsWaiting) || result.sessionCount === 1;
}

export function accountAsText(account: Item[], result: ScanResult, exampleCount = 1): string {
  const under = (it: Item): string[] => examplesOf(it, result, exampleCount);
  const waiting = listsWaiting(result) ? undefined : { command: 'scan --waiting' };
  return markdownAsText(accountText(account, { under, waiting }));
}

export function itemAsText(item: Item, result: ScanResult, exampleCount: number): string {
  return markdownAsText(
    [itemText(item, '\n'), ...examplesOf(item, result, exampleCount)].join('\n- '),
  );
}

/** Its latest occurrences, each from another session. */
function examplesOf({ weakness }: Item, result: ScanResult, count: number): string[] {
  const files = filesOf(result);
  return uniqBy(weakness?.occurrences ?? [], ({ session }) => session.rootId)
    .filter((_it, index, all) => index >= all.length - count)
    .map(
      ({ session, line, quote }) =>
        `${code(`${files.get(session.id)}:${line}`)} ${code(clip(quote, 92))}`,
    );
}

/** The weakness whose change is the pull request, if there is one. */
export function bestOf({ weaknesses }: ScanResult): Weakness | undefined {
  return weaknesses.find(({ change }) => change);
}

export function pullRequestOf(result: ScanResult): Proposed | undefined {
  const { sessionCount, modelUse } = result;
  const best = bestOf(result);
  if (!best?.change) return undefined;
  const audience = { sessionCount, to: 'terminal' as const, modelUse };
  return { ...describePullRequest(best, best.change, audience), diff: best.change.diff };
}

/** Only for a scan of one session. */
function timeOf({ sessions, sessionCount }: ScanResult): TimeSpent | undefined {
  return sessionCount === 1 ? timeSpentIn(sessions) : undefined;
}

function filesOf({ sessions, ciLogs }: ScanResult): Map<string, string> {
  return new Map([
    ...sessions.map(({ id, file }) => [id, file] as const),
    ...ciLogs.map((file) => [`change ${file}`, file] as const),
  ]);
}
