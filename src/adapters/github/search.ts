import { uniqBy } from 'es-toolkit';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import type { Remote } from './app.ts';

// A large repository's lists take a request for each hundred items, and a search takes one.
// Its index lags, so the newest page is always listed. If a search fails, the listing goes on.

export type Author = { id: number | bigint; login: string; type: string };

/** A pull request from one of the repository's own `harnessmith/` branches. */
export type BranchPull = {
  number: number;
  title: string;
  body?: string | null;
  user: Author | null;
  state: string;
  branch: string;
  isMerged: boolean;
};

type Node = Omit<BranchPull, 'user'> & {
  isCrossRepository: boolean;
  author: Author | null;
};
type Found = { search: { issueCount: number; nodes: Node[] } };

const PULLS = `query ($search: String!) {
  search(query: $search, type: ISSUE, first: 100) {
    issueCount
    nodes { ... on PullRequest {
      number title body state isCrossRepository branch: headRefName isMerged: merged
      author { login type: __typename ... on User { id: databaseId } }
    } }
  }
}`;

/**
 * Newest first, down to the number `from`. A search stands in for the older pages only if it finds
 * all that are `known`, and never without that list.
 */
export async function branchPulls(
  remote: Remote,
  { state, from = 0, known }: { state: 'open' | 'all'; from?: number; known?: number[] },
): Promise<{ pulls: BranchPull[]; newest: number }> {
  const { octokit, repo } = remote;
  const pulls: BranchPull[] = [];
  let [newest, pages] = [1, 0];
  const request = { ...repo, state, per_page: 100 };
  for await (const { data } of octokit.paginate.iterator(octokit.rest.pulls.list, request)) {
    for (const it of data) {
      newest = Math.max(newest, it.number);
      // A fork can name its branch as it likes.
      if (it.head.ref.startsWith(BRANCH_PREFIX) && it.head.repo?.id === it.base.repo.id)
        pulls.push({ ...it, branch: it.head.ref, isMerged: Boolean(it.merged_at) });
    }
    if (data.some(({ number }) => number <= from)) break;
    const older = known && ++pages === 1 && data.length === 100 && (await search(remote, state));
    const all = older && uniqBy([...pulls, ...older], ({ number }) => number);
    if (all && known.every((number) => all.some((it) => it.number === number)))
      return { pulls: all, newest };
  }
  return { pulls, newest };
}

async function search({ octokit, repo }: Remote, state: string): Promise<BranchPull[] | undefined> {
  const terms = `repo:${repo.owner}/${repo.repo} is:pr head:${BRANCH_PREFIX}`;
  const variables = { search: state === 'open' ? `${terms} is:open` : terms };
  const found = (await octokit.graphql<Found>(PULLS, variables).catch(() => undefined))?.search;
  if (!found || found.issueCount > found.nodes.length) return undefined;
  return found.nodes
    .filter((it) => it.branch.startsWith(BRANCH_PREFIX) && !it.isCrossRepository)
    .map(({ author, ...it }) => ({
      ...it,
      state: it.state === 'OPEN' ? 'open' : 'closed',
      // GraphQL leaves the suffix off a bot's login.
      user: author?.type === 'Bot' ? { ...author, id: 0, login: `${author.login}[bot]` } : author,
    }))
    .filter((it) => state === 'all' || it.state === state);
}
