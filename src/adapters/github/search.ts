import { uniqBy } from 'es-toolkit';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { DASHBOARD_LABEL } from './issues.ts';
import type { Author, Remote, Repository } from './remote.ts';

// A large repository's lists take a request for each hundred items, and a search takes one.
// Its index lags, so the newest page is always listed. If a search fails, the listing goes on.

/** A pull request or an issue that looks as if Harnessmith wrote it. */
export type Writing = {
  number: number;
  title: string;
  body: string;
  author: Author;
  isOpen: boolean;
  /** Its author has lost write access since. */
  isAuthorGone?: boolean;
};
export type BranchPull = Writing & { branch: string; isMerged: boolean };
export type Issue = Writing & { isLabelled: boolean };

type Listed = { number: number; title: string; body?: string | null; state: string };
type Node = Listed & Pick<BranchPull, 'branch' | 'isMerged'> & NodeOrigin;
type NodeOrigin = { author: Author | null; isCrossRepository: boolean };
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
 * Those from the repository's own `harnessmith/` branches, newest first, down to the number `from`.
 * A search is believed only if it finds all that are `known`, and not asked without that list.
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
        pulls.push({
          ...writingOf(it, it.user),
          branch: it.head.ref,
          isMerged: Boolean(it.merged_at),
        });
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
    .map((it) => {
      // GraphQL leaves the suffix off a bot's login.
      const bot = it.author?.type === 'Bot' && { id: 0, login: `${it.author.login}[bot]` };
      const author = bot ? { ...it.author, ...bot } : it.author;
      return { ...writingOf(it, author), branch: it.branch, isMerged: it.isMerged };
    })
    .filter((it) => state === 'all' || it.isOpen);
}

/** The issues that have the dashboard's title. */
export async function titledIssues(
  { octokit, repo, hasIssues }: Repository,
  filter: { state: 'open' | 'closed' | 'all'; creator?: string; labels?: string },
): Promise<Issue[]> {
  if (!hasIssues) return [];
  const { paginate, request, rest } = octokit;
  const listing = { ...repo, ...filter, per_page: 100 };
  const q = `repo:${repo.owner}/${repo.repo} is:issue is:${filter.state} in:title "${DASHBOARD_TITLE}"`;
  const all = [];
  for await (const { data } of paginate.iterator(rest.issues.listForRepo, listing)) {
    all.push(...data);
    if (all.length !== 100 || filter.labels) continue;
    const found = await request('GET /search/issues', { q, per_page: 100 }).catch(() => undefined);
    if (!found || found.data.incomplete_results || found.data.total_count > 100) continue;
    const { items } = found.data;
    all.push(...items.filter((it) => !filter.creator || it.user?.login === filter.creator));
    break;
  }
  const isOurs = (label: string | { name?: string }): boolean =>
    (typeof label === 'string' ? label : label.name) === DASHBOARD_LABEL;
  return all
    .filter((it) => !it.pull_request && it.title === DASHBOARD_TITLE)
    .filter((it) => filter.state === 'all' || it.state === filter.state)
    .map((it) => ({ ...writingOf(it, it.user), isLabelled: it.labels.some(isOurs) }));
}

function writingOf({ number, title, body, state }: Listed, user: Author | null): Writing {
  const author = user ?? { id: 0, login: 'ghost', type: 'User' };
  return { number, title, body: body ?? '', author, isOpen: /^open$/i.test(state) };
}
