import { BRANCH_PREFIX } from '../../core/plan/branch.ts';
import type { Proposal, PullRequest } from '../../core/plan/plan.ts';
import { type Remote, unlessMissing } from './app.ts';
import type { Snapshot } from './snapshot.ts';

/** Ours, by branch. A fork can name its branch as it likes. */
export async function listOpenPullRequests({
  octokit,
  repo,
}: Remote): Promise<Map<string, PullRequest>> {
  const open = await octokit.paginate(octokit.rest.pulls.list, { ...repo, per_page: 100 });
  const ours = open.filter(
    ({ head, base }) => head.ref.startsWith(BRANCH_PREFIX) && head.repo?.id === base.repo.id,
  );
  return new Map(ours.map(({ head, number }) => [head.ref, { number, state: 'open' }]));
}

/** The newest pull request from a branch, in any state. It outlives the branch. */
export async function findPullRequest(
  { octokit, repo }: Remote,
  branch: string,
): Promise<PullRequest | undefined> {
  const head = `${repo.owner}:${branch}`;
  const [found] = (await octokit.rest.pulls.list({ ...repo, head, state: 'all' })).data;
  if (!found) return undefined;
  const state = found.merged_at ? 'merged' : found.state === 'open' ? 'open' : 'closed';
  return { number: found.number, state };
}

/** Picks up wherever an earlier attempt stopped. */
export async function ensurePullRequest(
  base: Snapshot,
  proposal: Proposal,
  files: Map<string, string>,
): Promise<PullRequest> {
  const { branch, title, body } = proposal;
  const existing = await findPullRequest(base, branch);
  if (existing) return existing;
  await ensureBranch(base, proposal, files);
  const request = { ...base.repo, head: branch, base: base.branch, title, body };
  const { data } = await base.octokit.rest.pulls.create(request);
  return { number: data.number, state: 'open' };
}

export async function updateDescription(
  { octokit, repo }: Remote,
  number: number,
  body: string,
): Promise<void> {
  await octokit.rest.pulls.update({ ...repo, pull_number: number, body });
}

async function ensureBranch(
  base: Snapshot,
  { branch, title }: Proposal,
  files: Map<string, string>,
): Promise<void> {
  const { repo } = base;
  const { git } = base.octokit.rest;
  if (await unlessMissing(git.getRef({ ...repo, ref: `heads/${branch}` }))) return;

  const modeOf = (path: string): '100755' | '100644' =>
    base.modes.get(path) === '100755' ? '100755' : '100644';
  const tree = await git.createTree({
    ...repo,
    base_tree: base.tree,
    tree: [...files].map(([path, content]) => ({
      path,
      mode: modeOf(path),
      type: 'blob',
      content,
    })),
  });
  // GitHub signs an App's commit only when the request names no author.
  const commit = await git.createCommit({
    ...repo,
    message: title,
    tree: tree.data.sha,
    parents: [base.commit],
  });
  await git.createRef({ ...repo, ref: `refs/heads/${branch}`, sha: commit.data.sha });
}
