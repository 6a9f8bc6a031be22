import { checkpointsNamedIn } from '../sessions/checkpoints.ts';
import type { Format } from '../sessions/session.ts';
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

type Author = { name?: string; email?: string | null } | null;

export function agentBehind(branch: string, message = '', author?: Author): Format | undefined {
  const trailers = message.match(/^[\w-]+: .*$/gm) ?? [];
  const signs = [
    `${author?.name} <${author?.email}>`,
    ...trailers.filter((it) =>
      /^(?:co-authored-by|claude-session|copilot-session|made-with):/i.test(it),
    ),
  ].join('\n');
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
