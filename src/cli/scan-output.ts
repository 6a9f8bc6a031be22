import type { SessionFile } from '../adapters/local/discovery.ts';
import { sentences } from '../core/base/layout.ts';
import { uniqueBy } from '../core/base/lists.ts';
import { clip, listed, oneLine, plural } from '../core/base/text.ts';
import type { Harness } from '../core/harness/harness.ts';
import { type Weakness, withoutRoutine } from '../core/ledger/weakness.ts';
import type { Audience } from '../core/proposals/overview.ts';
import { sourceNoun } from '../core/record/occurrence.ts';
import { describePullRequest, titleOf } from '../core/report/pull-request.ts';
import {
  duration,
  lastSeenInWords,
  timeInWords,
  type TimeSpent,
  timeSpentIn,
} from '../core/report/time.ts';
import { WITHOUT_JUDGEMENT } from './model.ts';
import { type Proposed, pullRequestAsText } from './pull-request-text.ts';
import { harmless, paint, wrap } from './terminal.ts';

export const LISTED_WEAKNESSES = 10;
export const EXAMPLES = 5;
const NO_CHANGE = {
  full: 'Nothing is worth changing in the harness.',
  partial: WITHOUT_JUDGEMENT,
  none: 'No change is certain.',
};
const COLOURS = { change: 'green', tell: 'yellow', wait: 'gray' } as const;

export type ScanResult = {
  harness: Harness;
  sessions: SessionFile[];
  ciLogs: string[];
  /** Sessions outside the window. */
  olderCount: number;
  weaknesses: Weakness[];
  dismissed: Weakness[];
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
  return {
    sessions: result.sessionCount,
    weaknesses: result.weaknesses.map((weakness) => ({
      id: weakness.id,
      title: weakness.title,
      verdict: weakness.verdict,
      reason: weakness.verdict === 'change' ? null : weakness.reason,
      sessions: weakness.sources,
      lastSeen: weakness.lastSeen ?? null,
      sessionsSince: weakness.sessionsSince,
      evidence: weakness.occurrences.map(({ session, line, quote }) => ({
        file: files.get(session.id),
        line,
        quote: clip(quote, 300),
      })),
      change: weakness.change
        ? { kind: weakness.change.edit.kind, diff: weakness.change.diff }
        : null,
    })),
    dismissed: result.dismissed.map(({ id }) => id),
    pullRequest: pullRequestOf(result) ?? null,
    modelTokens: result.modelTokens,
    unreadMessages: result.unread?.messages ?? 0,
    ciLogs: result.ciLogs.length,
    time: timeOf(result) ?? null,
  };
}

export function scanAsText(result: ScanResult, wasApplied: boolean): string {
  const { isChosen } = result;
  const weaknesses = isChosen ? result.weaknesses : withoutRoutine(result.weaknesses);
  if (result.sessions.length + result.ciLogs.length === 0 && weaknesses.length === 0) {
    return wrap(
      'No sessions of this repository were found. I looked in the folders where agents keep them, such as ~/.claude/projects and ~/.codex/sessions, for those that ran in this checkout. Name a transcript, or a folder of them.',
    );
  }
  const time = timeOf(result);
  const unlisted = weaknesses.length - LISTED_WEAKNESSES;
  const pullRequest = pullRequestOf(result);
  const sections = [
    whatWasRead(result),
    ...weaknesses
      .slice(0, LISTED_WEAKNESSES)
      .map((weakness) => weaknessAsText(weakness, result, isChosen && !pullRequest ? EXAMPLES : 1)),
    time && wrap(`It took ${duration(time.totalMs)}: ${timeInWords(time)}`),
    unlisted > 0 && `--json lists ${unlisted} more.`,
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
      weaknesses.length > 0 &&
      '--only ID picks a weakness, --line TEXT words its change, and `harnessmith dismiss ID` drops it.',
    whatWasNotRead(result),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function whatWasRead(result: ScanResult): string {
  const { sessionCount, ciLogs, olderCount, modelUse, modelTokens, dismissed } = result;
  const logs = ciLogs.length > 0 ? ` and ${plural(ciLogs.length, 'CI log')}` : '';
  const how = result.judgedOn
    ? `with the model's verdicts of ${result.judgedOn}`
    : modelUse === 'none'
      ? 'without a model'
      : `with the model (${plural(modelTokens, 'token')}${modelUse === 'partial' ? ', and some answers missing' : ''})`;
  const older = olderCount > 0 ? ` --all would add ${plural(olderCount, 'older transcript')}.` : '';
  const hidden = dismissed.length > 0 ? ` Left out: ${dismissed.length} dismissed.` : '';
  return `Read ${plural(sessionCount, 'session')}${logs} ${how}.${older}${hidden}`;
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

/** One line of a list. */
export function weaknessAsRow({ id, verdict, title, sources, occurrences }: Weakness): string {
  const count = plural(sources, sourceNoun(occurrences)).padStart(12);
  const room = Math.max((process.stdout.columns || 100) - 36, 20);
  return `${paint(COLOURS[verdict], verdict.padEnd(6))} ${paint('gray', id)} ${count}  ${clip(harmless(oneLine(title)), room)}`;
}

/** With its latest occurrences, from at most `exampleCount` sessions. */
export function weaknessAsText(
  weakness: Weakness,
  result: ScanResult,
  exampleCount: number,
): string {
  const { id, verdict, title, sources } = weakness;
  const files = filesOf(result);
  const indent = ' '.repeat(8);
  const next = weakness.verdict === 'change' ? `${titleOf(weakness.change)}.` : weakness.reason;
  const count = `${plural(weakness.occurrences.length, 'time')} in ${plural(sources, sourceNoun(weakness.occurrences))}`;
  const seen = lastSeenInWords(weakness);
  const examples = uniqueBy(weakness.occurrences, ({ session }) => session.rootId).filter(
    (_it, index, all) => index >= all.length - exampleCount,
  );
  return [
    paint(COLOURS[verdict], verdict.padEnd(indent.length)) +
      paint('bold', wrap(title, indent).trimStart()),
    wrap(
      `${id}: ${sentences(sources > 0 && `${count}${seen && `, last on ${seen}`}.`, next)}`,
      indent,
    ),
    ...examples.flatMap(({ session, line, quote }) => [
      paint('gray', `${indent}${files.get(session.id)}:${line}`),
      paint('gray', indent + clip(oneLine(quote), 92)),
    ]),
  ].join('\n');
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
