import { sortBy } from 'es-toolkit';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { remembering } from '../base/lists.ts';
import type { RepositorySettings } from '../harness/settings.ts';
import { checkpointsNamedIn } from '../sessions/checkpoints.ts';
import { callsOf, type Format, type Session } from '../sessions/session.ts';
import type { CiLog } from './log.ts';

/** A stored CI result: one attempt of a workflow, or another CI system's check or status. */
export type CiRun = {
  /** The same for every delivery of the same event. */
  key: string;
  /** For a run of GitHub Actions, whose jobs' logs are then fetched. */
  actions?: { runId: number; attempt: number };
  workflow: string;
  hasPassed: boolean;
  at: string;
  sha: string;
  branch: string;
  isDefaultBranch: boolean;
  isFork: boolean;
  /** The agent that the author, trailers or branch name reveal. `text` means an unsupported one. */
  agent?: Format;
  /** The checkpoints that its commit names, each of which holds the sessions behind it. */
  checkpoints?: string[];
  url?: string;
  pullRequestUrl?: string;
  failures: (CiLog & { job: string; url?: string; isLogGone?: boolean })[];
  /** The changes between this failed run and the next run that passed. */
  fix?: { paths: string[]; patch: string };
};

// Whole addresses only: people who work for the vendors commit from the same domains.
// Copilot has an id for its cloud agent and one for its CLI.
const AGENTS: [Format, identity: RegExp, branch: RegExp][] = [
  ['claude-code', /<noreply@anthropic\.com>|\bclaude\[bot\]|^Claude-Session:/im, /^claude\//],
  [
    'copilot',
    /\bcopilot-swe-agent\[bot\]|<(?:198982749|223556219)\+Copilot@|^Copilot-Session:/im,
    /^copilot\//,
  ],
  ['codex', /<noreply@openai\.com>|\bchatgpt-codex-connector\[bot\]/i, /^codex\//],
  ['cursor', /<cursoragent@cursor\.com>|\bcursor\[bot\]|^Made-with: Cursor/im, /^cursor\//],
  ['text', /\b(?:devin-ai-integration|google-labs-jules)\[bot\]/i, /^devin\//],
];
const TRAILER = /^(?:co-authored-by|claude-session|copilot-session|made-with): .*$/gim;

type Author = { name?: string; email?: string | null } | null;

export function agentBehind(branch: string, message = '', author?: Author): Format | undefined {
  const trailers = message.match(TRAILER) ?? [];
  const signs = [`${author?.name} <${author?.email}>`, ...trailers].join('\n');
  const known = AGENTS.find(([, identity, prefix]) => identity.test(signs) || prefix.test(branch));
  // Entire's trailer does not say which agent it was.
  return known?.[0] ?? (checkpointsNamedIn(message).length > 0 ? 'text' : undefined);
}

/** The line or link that an agent leaves in a pull request's description. */
const SIGNATURES: [Format, RegExp][] = [
  ['claude-code', /Generated with \[?Claude Code|claude\.ai\/code\//i],
  ['codex', /chatgpt\.com\/codex\//],
  ['cursor', /cursor\.com\/agents/],
  ['text', /app\.devin\.ai\/sessions\/|jules\.google\.com\/task\//],
];

export function agentNamedIn(description: string): Format | undefined {
  return SIGNATURES.find(([, sign]) => sign.test(description))?.[0];
}

/**
 * GitHub runs Copilot's agent, its reviews and Dependabot as workflows with no file, such as
 * `dynamic/copilot-swe-agent/copilot`. Their logs hold the agent's own attempts, and are not CI.
 */
export function isGitHubsOwn(workflow: string): boolean {
  return workflow.startsWith('dynamic/');
}

/** The first later run of the same workflow and branch that passed on another commit. */
export function greenAfter(run: CiRun, runs: CiRun[]): CiRun | undefined {
  const { workflow, branch, isFork } = run;
  return runs
    .filter((it) => it.workflow === workflow && it.branch === branch && it.isFork === isFork)
    .filter((it) => it.hasPassed && it.at > run.at && it.sha !== run.sha)
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))[0];
}

type Origin = Pick<CiRun, 'sha' | 'branch' | 'isDefaultBranch' | 'isFork' | 'at' | 'checkpoints'>;
export type CiSettings = RepositorySettings['ci'];
export type CountedRun = { run: CiRun; change: string; session?: Session };

/** The CI runs that count as evidence, oldest first, each with its change and its session. */
export function countedRuns(all: CiRun[], sessions: Session[], settings: CiSettings): CountedRun[] {
  const ordered = sortBy(sessions, ['id']);
  return sortBy(all, ['at', 'key']).flatMap((run) => {
    if (!isChange(run) || (run.isFork && !settings.forks)) return [];
    const session =
      ordered.find((it) => isNamedBy(it, run)) ?? ordered.find((it) => hasMade(it, run));
    if (!session && !run.agent && settings.changes === 'agents') return [];
    return { run, session, change: `change ${run.isDefaultBranch ? run.sha : run.branch}` };
  });
}

/** Whether the commit's trailer names a checkpoint of the session. A fork can write any trailer. */
function isNamedBy(session: Session, { checkpoints = [], isFork }: Origin): boolean {
  return !isFork && checkpoints.some((id) => session.checkpoints?.includes(id));
}

/** Whether the commit names the session, or that worked on or pushed to its branch, or saw git print it. */
export function hasMade(session: Session, run: Origin): boolean {
  const { sha, branch, isDefaultBranch, isFork, at } = run;
  const isOwnBranch = !isDefaultBranch && !isFork && (session.startedAt ?? '') <= at;
  if (isNamedBy(session, run) || (isOwnBranch && session.branch === branch)) return true;
  return pushesAndCommitsIn(session).some(
    ({ command = '', output = '' }) =>
      output.includes(sha.slice(0, 7)) || (isOwnBranch && command.split(/[\s:]/).includes(branch)),
  );
}

/** Cached, because every CI run is compared with every session. */
const pushesAndCommitsIn = remembering((it: Session) =>
  callsOf(it).filter(({ command = '' }) => /\bgit\b.*\b(?:commit|push)\b/.test(command)),
);

/** False for the App's own branches, a merge queue's copy of a pull request, and GitHub's own runs. */
export function isChange({ branch, actions, workflow }: CiRun): boolean {
  // Release 0.1 stored such runs.
  if (actions && isGitHubsOwn(workflow)) return false;
  return !branch.startsWith(BRANCH_PREFIX) && !branch.startsWith('gh-readonly-queue/');
}
