import type { Commit } from '../../core/plan/facts.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import type { Repository } from './app.ts';
import { signedCopy } from './signing.ts';
import { headOf, type Snapshot } from './snapshot.ts';

/** One commit on top of the snapshot, which no branch points at yet. */
export async function createCommit(base: Snapshot, { files, message }: Commit): Promise<string> {
  const { git } = base.octokit.rest;
  const { repo } = base;
  const modeOf = (path: string): '100755' | '100644' =>
    base.modes.get(path) === '100755' ? '100755' : '100644';
  const tree = await git.createTree({
    ...repo,
    base_tree: base.tree,
    tree: [...files].map(([path, content]) => ({
      path,
      mode: modeOf(path),
      type: 'blob',
      ...(content ? { content } : { sha: null }),
    })),
  });
  const signOff = base.harness.settings.signOff ? `\n\n${await signOffOf(base)}` : '';
  // GitHub signs an App's commit only when the request names no author.
  const commit = await git.createCommit({
    ...repo,
    message: `${message}\n${treeLine(tree.data.sha)}${signOff}`,
    tree: tree.data.sha,
    parents: [base.commit],
  });
  return (await signedCopy(base, commit.data, files)) ?? commit.data.sha;
}

/** Moves the branch to the proposal's newest commit. Returns false if a person has pushed to it. */
export async function moveBranch(
  repository: Repository,
  { branch, commits }: Proposal,
): Promise<boolean> {
  const { git } = repository.octokit.rest;
  const { repo } = repository;
  const [head, sha = ''] = [await headOf(repository, branch), commits.at(-1)];
  if (head && !commits.includes(head) && !(await isOurs(repository, head))) return false;
  if (head) await git.updateRef({ ...repo, ref: `heads/${branch}`, sha, force: true });
  else await git.createRef({ ...repo, ref: `refs/heads/${branch}`, sha });
  return true;
}

/** A `run` that was cut short leaves a commit that nothing remembers. Amending it changes its tree. */
async function isOurs({ octokit, repo }: Repository, commit_sha: string): Promise<boolean> {
  const { message, tree } = (await octokit.rest.git.getCommit({ ...repo, commit_sha })).data;
  return message.includes(treeLine(tree.sha));
}

function treeLine(sha: string): string {
  return `Tree: ${sha}`;
}

/** Deletes the proposal's branch, unless a person has pushed to it. */
export async function deleteBranch(
  repository: Repository,
  { branch, commits }: Proposal,
): Promise<void> {
  const head = await headOf(repository, branch);
  if (head && commits.includes(head))
    await repository.octokit.rest.git.deleteRef({ ...repository.repo, ref: `heads/${branch}` });
}

/** A DCO check wants the address that GitHub gives the commit's author. */
async function signOffOf({ octokit, bot }: Repository): Promise<string> {
  const { data } = await octokit.rest.users.getByUsername({ username: bot });
  return `Signed-off-by: ${bot} <${data.id}+${bot}@users.noreply.github.com>`;
}
