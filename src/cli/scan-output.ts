import type { SessionFile } from '../adapters/local/discovery.ts';
import { uniqueBy } from '../core/base/lists.ts';
import { clip, oneLine, plural } from '../core/base/text.ts';
import { sourceNoun } from '../core/findings/finding.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Audience } from '../core/proposals/overview.ts';
import type { Candidate } from '../core/proposals/proposal.ts';
import { type Weakness, withoutRoutine } from '../core/remedy/weakness.ts';
import { describePullRequest, titleOf } from '../core/report/pull-request.ts';
import { duration, timeInWords, type TimeSpent, timeSpentIn } from '../core/report/time.ts';
import { type Proposed, pullRequestAsText } from './pull-request-text.ts';
import { harmless, paint, wrap } from './terminal.ts';

export const LISTED_WEAKNESSES = 10;
export const EXAMPLES = 5;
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
  /** The pull request where the sessions lead to none. */
  rename?: Candidate & Proposed;
  sessionCount: number;
  modelUse: Audience['modelUse'];
  modelTokens: number;
  /** With no model: how many of people's messages nothing has read, and the flags that would. */
  unread?: { messages: number; flags: string };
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
      evidence: weakness.findings.map(({ session, line, quote }) => ({
        file: files.get(session.id),
        line,
        quote,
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
  if (result.sessions.length + result.ciLogs.length === 0 && !result.rename) {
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
        : 'Nothing is worth changing in the harness.'),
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
  const how =
    modelUse === 'none'
      ? 'without a model'
      : `with the model (${plural(modelTokens, 'token')}${modelUse === 'partial' ? ', and some answers missing' : ''})`;
  const older = olderCount > 0 ? ` --all would add ${plural(olderCount, 'older transcript')}.` : '';
  const hidden = dismissed.length > 0 ? ` Left out: ${dismissed.length} dismissed.` : '';
  return `Read ${plural(sessionCount, 'session')}${logs} ${how}.${older}${hidden}`;
}

export function whatWasNotRead({ unread }: ScanResult): string | undefined {
  if (!unread?.messages) return undefined;
  return `Not read: ${plural(unread.messages, 'message')} from people. For what they keep saying: harnessmith scan ${unread.flags}`;
}

/** One line of a list. */
export function weaknessAsRow({ id, verdict, title, sources, findings }: Weakness): string {
  const count = plural(sources, sourceNoun(findings)).padStart(12);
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
  const examples = uniqueBy(weakness.findings, ({ session }) => session.rootId).filter(
    (_it, index, all) => index >= all.length - exampleCount,
  );
  return [
    paint(COLOURS[verdict], verdict.padEnd(indent.length)) +
      paint('bold', wrap(title, indent).trimStart()),
    wrap(
      `${id}: ${plural(weakness.findings.length, 'time')} in ${plural(sources, sourceNoun(weakness.findings))}. ${next}`,
      indent,
    ),
    ...examples.flatMap(({ session, line, quote }) => [
      paint('gray', `${indent}${files.get(session.id)}:${line}`),
      paint('gray', indent + clip(oneLine(quote), 92)),
    ]),
  ].join('\n');
}

/** The weakness whose change is the pull request, if there is one. */
export function bestOf({ weaknesses, isChosen }: ScanResult): Weakness | undefined {
  return weaknesses.find(({ change }) => change && (isChosen || !change.isUnreviewed));
}

export function pullRequestOf(result: ScanResult): Proposed | undefined {
  const { sessionCount, modelUse, rename } = result;
  const best = bestOf(result);
  if (!best?.change) return rename && { title: rename.title, body: rename.body, diff: rename.diff };
  const audience = { sessionCount, quotesPeople: true, modelUse };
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
