import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { PullRequestWork } from '../../core/ask/history.ts';
import { assembled, fromRepository, type Passed } from '../../core/door.ts';
import type { RepositorySettings } from '../../core/harness/settings.ts';
import { withProposalState } from '../../core/proposals/markers.ts';
import { isUnfinished, type Proposal, type PullRequest } from '../../core/proposals/proposal.ts';
import type { CheckRun } from '../../core/report/check-run.ts';
import { whyRefused } from './errors.ts';
import { branchPulls } from './own-writings.ts';
import type { Remote, Repository } from './remote.ts';

const CHECK = 'harnessmith check';
const NEEDS_MEMBERS = 'to ask a team, the App needs the organisation permission "Members: read"';

type Pull = RestEndpointMethodTypes['pulls']['get']['response']['data'];
type ByBranch = Map<string, PullRequest>;
type Text = Passed<'repository'>;
type Texts = { title: Text; body: Text };
type Opening = Texts & { head: string; base: string; draft: boolean };
type Update = Partial<Texts> & { base?: string; state?: 'closed' };

/** The App's open pull requests, and the pull requests of unfinished proposals, by branch. */
export async function pullRequestsOf(remote: Remote, proposals: Proposal[]): Promise<ByBranch> {
  const { pulls } = await branchPulls(remote, { state: 'open', known: [] });
  const numbers = new Map(pulls.map(({ branch, number }) => [branch, number]));
  for (const { branch, number } of proposals.filter(isUnfinished)) {
    const found = number ?? (await findPullRequest(remote, branch));
    if (found) numbers.set(branch, found);
  }
  const pullRequests: ByBranch = new Map();
  for (const [branch, it] of numbers) pullRequests.set(branch, await readPullRequest(remote, it));
  return pullRequests;
}

/** The newest pull request from a branch, in any state, even if the branch is deleted. */
export async function findPullRequest(remote: Remote, branch: string): Promise<number | undefined> {
  const { octokit, repo } = remote;
  const head = `${repo.owner}:${branch}`;
  return (await octokit.rest.pulls.list({ ...repo, head, state: 'all' })).data[0]?.number;
}

/** A pull request's patches by path. A renamed file appears under both names. */
export async function patchesOf(remote: Remote, number: number): Promise<Map<string, string>> {
  const request = { ...remote.repo, pull_number: number, per_page: 100 };
  const files = await remote.octokit.paginate(remote.octokit.rest.pulls.listFiles, request);
  const patches = new Map<string, string>();
  for (const { filename, previous_filename = filename, patch = '' } of files)
    patches.set(previous_filename, '').set(filename, patch);
  return patches;
}

/** Anyone's pull request, as a retrospective needs it. */
export async function workIn(remote: Remote, number: number): Promise<PullRequestWork> {
  const { head, base, body, closed_at } = await pullAt(remote, number);
  const request = { ...remote.repo, pull_number: number, per_page: 100 };
  const commits = await remote.octokit.paginate(remote.octokit.rest.pulls.listCommits, request);
  return {
    branch: head.ref,
    commits: [head.sha, ...commits.map(({ sha }) => sha)],
    text: [body, ...commits.map(({ commit }) => commit.message)].join('\n'),
    isFork: head.repo?.id !== base.repo.id,
    isDefaultBranch: head.ref === base.repo.default_branch,
    at: new Date(closed_at ?? Date.now()).toISOString(),
  };
}

export async function createPullRequest({ octokit, repo }: Remote, pull: Opening): Promise<number> {
  return (await octokit.rest.pulls.create({ ...repo, ...pull })).data.number;
}

export async function updatePullRequest(at: Remote, number: number, fields: Update): Promise<void> {
  await at.octokit.rest.pulls.update({ ...at.repo, pull_number: number, ...fields });
}

/** Returns what GitHub refused, if anything, with its reasons. */
export async function addLabelsAndReviewers(
  { octokit: { rest }, repo }: Remote,
  number: number,
  { labels, reviewers }: RepositorySettings,
): Promise<string | undefined> {
  const issue = { ...repo, issue_number: number, labels };
  const refusals = labels.length > 0 ? [await whyRefused(rest.issues.addLabels(issue))] : [];
  // One at a time, because GitHub refuses a whole request for one bad name.
  for (const name of reviewers) {
    const team = name.split('/')[1];
    const who = team ? { team_reviewers: [team] } : { reviewers: [name] };
    const request = { ...repo, pull_number: number, ...who };
    const refusal = await whyRefused(rest.pulls.requestReviewers(request));
    // This is how GitHub says that the App may not see the team.
    const isHidden = team && refusal?.includes('Could not resolve to a node');
    if (refusal) refusals.push(`${name}: ${isHidden ? NEEDS_MEMBERS : refusal}`);
  }
  return refusals.filter(Boolean).join('; ') || undefined;
}

async function readPullRequest(remote: Remote, number: number): Promise<PullRequest> {
  const data = await pullAt(remote, number);
  const place = { number, head: data.head.sha, base: data.base.ref };
  // `mergeable` is null while GitHub works it out. A later reconcile sees the answer.
  if (!data.merged_at)
    return { ...place, state: data.state, hasConflicts: data.mergeable === false };
  const at = new Date(data.merged_at).toISOString();
  const [commit, patches] = [data.merge_commit_sha ?? place.head, await patchesOf(remote, number)];
  return { ...place, state: 'merged', merged: { at, commit, patches } };
}

/** Brings the marker in a description up to date. `known` is the description as it was last seen. */
export async function ensureMarker(remote: Remote, proposal: Proposal, known = ''): Promise<void> {
  const { number } = proposal;
  if (!number || withProposalState(known, proposal, known) === known) return;
  const current = await readDescription(remote, number);
  const body = withProposalState(current, proposal, known);
  if (body !== current) await updatePullRequest(remote, number, { body: assembled(body, current) });
}

export async function readDescription(remote: Remote, number: number): Promise<Text> {
  return fromRepository(await pullAt(remote, number));
}

export async function pullAt({ octokit, repo }: Remote, pull_number: number): Promise<Pull> {
  return (await octokit.rest.pulls.get({ ...repo, pull_number })).data;
}

export async function ensureCheckRun(at: Repository, sha: string, run: CheckRun): Promise<void> {
  const { octokit, repo, bot } = at;
  const { data } = await octokit.rest.checks.listForRef({ ...repo, ref: sha, check_name: CHECK });
  if (data.check_runs.some(({ app }) => `${app?.slug}[bot]` === bot)) return;
  await octokit.rest.checks.create({ ...repo, name: CHECK, head_sha: sha, ...run });
}
