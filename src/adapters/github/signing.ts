import { randomUUID } from 'node:crypto';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { hasStatus, rateLimitEnd, whyRefused } from './errors.ts';
import type { Snapshot } from './snapshot.ts';

const COMMIT_ON_BRANCH = `mutation ($input: CreateCommitOnBranchInput!) {
  createCommitOnBranch(input: $input) { commit { oid tree { oid } } }
}`;

// Unlike the REST route for classic branch protection, this is open to people who are not admins.
const PROTECTION = `query ($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } } }
}`;

type Protection = { repository: { ref?: { refUpdateRule?: { requiresSignatures: boolean } } } };
type Made = { createCommitOnBranch: { commit: { oid: string; tree: { oid: string } } } };
type Original = { message: string; tree: { sha: string }; verification?: { verified: boolean } };

/**
 * The same commit with GitHub's signature, if it has none and the branch requires one. GitHub signs
 * a person's commit only through GraphQL.
 */
export async function signedCopy(
  base: Snapshot,
  { message, tree, verification }: Original,
  files: Iterable<[string, string]>,
): Promise<string | undefined> {
  if (verification?.verified || !(await requiresSignatures(base))) return undefined;
  const { octokit, repo } = base;
  // The mutation only appends, and resetting a pull request's own branch would close it.
  const branchName = `${BRANCH_PREFIX}signing-${randomUUID().slice(0, 8)}`;
  const [headline, ...body] = message.split('\n');
  const additions = [...files].flatMap(([path, text]) =>
    text ? { path, contents: Buffer.from(text).toString('base64') } : [],
  );
  const deletions = [...files].flatMap(([path, text]) => (text ? [] : { path }));
  const input = {
    branch: { repositoryNameWithOwner: `${repo.owner}/${repo.repo}`, branchName },
    expectedHeadOid: base.commit,
    message: { headline, body: body.join('\n').trim() },
    fileChanges: { additions, deletions },
  };
  await octokit.rest.git.createRef({ ...repo, ref: `refs/heads/${branchName}`, sha: base.commit });
  try {
    const { commit } = (await octokit.graphql<Made>(COMMIT_ON_BRANCH, { input }))
      .createCommitOnBranch;
    // The mutation knows no file modes, so it can spoil an executable file.
    return commit.tree.oid === tree.sha ? commit.oid : undefined;
  } catch (error) {
    // GraphQL refuses with the status 200. A 422 is reported, where others are tried again.
    const type = faultOf(error);
    if (type === 'FORBIDDEN' || type === 'UNPROCESSABLE')
      Object.assign(error as Error, { status: 422 });
    throw error;
  } finally {
    await whyRefused(octokit.rest.git.deleteRef({ ...repo, ref: `heads/${branchName}` }));
  }
}

export async function requiresSignatures({
  octokit,
  repo,
  defaultBranch,
}: Pick<Snapshot, 'octokit' | 'repo' | 'defaultBranch'>): Promise<boolean> {
  const rules = await octokit.rest.repos
    .getBranchRules({ ...repo, branch: defaultBranch, per_page: 100 })
    .catch((error: unknown): undefined => {
      // Free private repositories and older servers have no rulesets.
      if (rateLimitEnd(error) || !hasStatus(error, 403, 404)) throw error;
    });
  if (rules?.data.some(({ type }) => type === 'required_signatures')) return true;
  const classic = await octokit
    .graphql<Protection>(PROTECTION, { ...repo, ref: `refs/heads/${defaultBranch}` })
    .catch((error: unknown): undefined => {
      // Where this cannot be read, GitHub's refusal of the merge names the rule.
      const isUnreadable = error instanceof Error && 'errors' in error;
      const isLimited = rateLimitEnd(error) || faultOf(error) === 'RATE_LIMITED';
      if (isLimited || !(isUnreadable || hasStatus(error, 403, 404))) throw error;
    });
  return classic?.repository.ref?.refUpdateRule?.requiresSignatures ?? false;
}

function faultOf(error: unknown): string | undefined {
  return (error as { errors?: { type?: string }[] }).errors?.[0]?.type;
}
