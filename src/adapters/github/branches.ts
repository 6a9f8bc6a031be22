import { randomUUID } from 'node:crypto';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import type { Commit, Proposal } from '../../core/proposals/proposal.ts';
import { unless, whyRefused } from './errors.ts';
import type { Remote } from './remote.ts';
import { headOf, type Snapshot } from './snapshot.ts';

const COMMIT_ON_BRANCH = `mutation ($input: CreateCommitOnBranchInput!) {
  createCommitOnBranch(input: $input) { commit { oid tree { oid } } }
}`;

// Unlike the REST route for classic branch protection, this is open to people who are not admins.
const PROTECTION = `query ($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } } }
}`;

type Protection = { repository: { ref?: { refUpdateRule?: { requiresSignatures: boolean } } } };
type Signed = { oid: string; tree: { oid: string } };
type Made = { createCommitOnBranch: { commit: Signed } };
type GraphqlError = Error & { errors?: { type?: string }[] };

/** One commit on top of the snapshot, which no branch points at yet. */
export async function createCommit(base: Snapshot, { files, message }: Commit): Promise<string> {
  const [{ git, users }, { repo, bot }] = [base.octokit.rest, base];
  const entries = [...files].map(([path, content]) => ({
    path,
    mode: base.modes.get(path) === '100755' ? ('100755' as const) : ('100644' as const),
    type: 'blob' as const,
    ...(content ? { content } : { sha: null }),
  }));
  const tree = (await git.createTree({ ...repo, base_tree: base.tree, tree: entries })).data.sha;
  let text = `${message}\nTree: ${tree}`;
  if (base.harness.settings.signOff) {
    // A DCO check wants the address that GitHub gives the commit's author.
    const { id } = (await users.getByUsername({ username: bot })).data;
    text += `\n\nSigned-off-by: ${bot} <${id}+${bot}@users.noreply.github.com>`;
  }
  // GitHub signs an App's commit only when the request names no author.
  const { data } = await git.createCommit({ ...repo, message: text, tree, parents: [base.commit] });
  const needsSigning = !data.verification?.verified && (await requiresSignatures(base));
  const signed = needsSigning ? await signedCommit(base, files, text) : undefined;
  // A signed commit knows no file modes, so it can spoil an executable file.
  return signed?.tree.oid === tree ? signed.oid : data.sha;
}

/** Moves the branch to the proposal's newest commit. Returns false if a person has pushed to it. */
export async function moveBranch(remote: Remote, { branch, commits }: Proposal): Promise<boolean> {
  const { git } = remote.octokit.rest;
  const { repo } = remote;
  const [head, sha = ''] = [await headOf(remote, branch), commits.at(-1)];
  if (head && !commits.includes(head) && !(await isOurs(remote, head))) return false;
  if (head) await git.updateRef({ ...repo, ref: `heads/${branch}`, sha, force: true });
  else await git.createRef({ ...repo, ref: `refs/heads/${branch}`, sha });
  return true;
}

/** A `run` that was cut short leaves a commit that nothing remembers. Amending it changes its tree. */
async function isOurs({ octokit, repo }: Remote, commit_sha: string): Promise<boolean> {
  const { message, tree } = (await octokit.rest.git.getCommit({ ...repo, commit_sha })).data;
  return message.includes(`Tree: ${tree.sha}`);
}

/** Deletes the proposal's branch, unless a person has pushed to it. */
export async function deleteBranch(remote: Remote, { branch, commits }: Proposal): Promise<void> {
  const head = await headOf(remote, branch);
  if (head && commits.includes(head))
    await remote.octokit.rest.git.deleteRef({ ...remote.repo, ref: `heads/${branch}` });
}

/** GitHub signs a person's commit only through GraphQL. */
async function signedCommit(base: Snapshot, files: Commit['files'], text: string): Promise<Signed> {
  const { octokit, repo } = base;
  // The mutation only appends, and resetting a pull request's own branch would close it.
  const branchName = `${BRANCH_PREFIX}signing-${randomUUID().slice(0, 8)}`;
  const [headline, ...body] = text.split('\n');
  const additions = [...files].flatMap(([path, content]) =>
    content ? { path, contents: Buffer.from(content).toString('base64') } : [],
  );
  const deletions = [...files].flatMap(([path, content]) => (content ? [] : { path }));
  const input = {
    branch: { repositoryNameWithOwner: `${repo.owner}/${repo.repo}`, branchName },
    expectedHeadOid: base.commit,
    message: { headline, body: body.join('\n').trim() },
    fileChanges: { additions, deletions },
  };
  await octokit.rest.git.createRef({ ...repo, ref: `refs/heads/${branchName}`, sha: base.commit });
  try {
    return (await octokit.graphql<Made>(COMMIT_ON_BRANCH, { input })).createCommitOnBranch.commit;
  } catch (error) {
    // GraphQL refuses with the status 200. A 422 is reported, where others are tried again.
    const type = (error as GraphqlError).errors?.[0]?.type;
    const isRefusal = type === 'FORBIDDEN' || type === 'UNPROCESSABLE';
    throw isRefusal ? Object.assign(error as Error, { status: 422 }) : error;
  } finally {
    await whyRefused(octokit.rest.git.deleteRef({ ...repo, ref: `heads/${branchName}` }));
  }
}

export async function requiresSignatures(at: Remote & { defaultBranch: string }): Promise<boolean> {
  const { octokit, repo, defaultBranch: branch } = at;
  // Free private repositories and older servers have no rulesets.
  const listed = octokit.rest.repos.getBranchRules({ ...repo, branch, per_page: 100 });
  const rules = (await unless([403, 404], listed))?.data;
  if (rules?.some(({ type }) => type === 'required_signatures')) return true;
  const asked = octokit.graphql<Protection>(PROTECTION, { ...repo, ref: `refs/heads/${branch}` });
  // Where this cannot be read, GitHub's refusal of the merge names the rule.
  const classic = await unless([403, 404], asked).catch((error: GraphqlError): undefined => {
    if (!error.errors || error.errors[0]?.type === 'RATE_LIMITED') throw error;
  });
  return classic?.repository.ref?.refUpdateRule?.requiresSignatures ?? false;
}
