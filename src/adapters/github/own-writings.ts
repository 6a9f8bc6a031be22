import { uniq, uniqBy } from 'es-toolkit';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import type { DashboardState } from '../../core/proposals/markers.ts';
import { dashboardStateIn, mergedState } from '../../core/proposals/markers.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { DASHBOARD_LABEL } from './issues.ts';
import { type Author, hasWriteAccess, type Remote, type Repository } from './remote.ts';
import { ACTIONS_BOT } from './token.ts';

/** A pull request or an issue that looks as if Harnessmith wrote it. */
type Writing = {
  number: number;
  title: string;
  body: string;
  author: Author;
  isOpen: boolean;
  /** Its author has lost write access since. */
  isAuthorGone?: boolean;
};
type BranchPull = Writing & { branch: string; isMerged: boolean };
type Issue = Writing & { isLabelled: boolean };

/** What Harnessmith wrote, in any of the ways that it runs. */
export type Writings = {
  pulls: BranchPull[];
  /** Those that `run` wrote. */
  dashboards: Issue[];
  /** What their markers hold together. */
  state: DashboardState;
  /** The number of an open dashboard that an App other than this caller keeps. */
  appDashboard?: number;
};

/** Oldest first. Anyone can copy a title, a branch's name or a marker, so the author decides. */
export async function ownWritings(repository: Repository): Promise<Writings> {
  const { bot } = repository;
  async function trusted<T extends Writing>(
    all: T[],
    bots: string[] | 'any',
    wasTrusted: (it: T) => unknown,
  ): Promise<T[]> {
    const kept = [];
    for (const it of uniqBy(all, ({ number }) => number)) {
      const isBot = it.author.type === 'Bot';
      const isKnownBot = bots === 'any' || bots.includes(it.author.login);
      if (isBot ? isKnownBot : await hasWriteAccess(repository, it.author)) kept.push(it);
      else if (wasTrusted(it)) kept.push({ ...it, isAuthorGone: true });
    }
    return kept.sort((a, b) => a.number - b.number);
  }

  // Another bot may file issues that strangers have written, so its marker proves nothing.
  function dashboardsAmong(issues: Issue[], bots: string[]): Promise<Issue[]> {
    const ofRuns = issues.filter((it) => !isUnmarkedBots(it, bot));
    return trusted(ofRuns, bots, (it) => it.isLabelled && dashboardStateIn(it.body));
  }

  const open = await titledIssues(repository, { state: 'open' });
  const labelled = await titledIssues(repository, { state: 'all', labels: DASHBOARD_LABEL });
  const issues = [...labelled, ...open];
  const first = stateIn(await dashboardsAmong(issues, [bot, ACTIONS_BOT]));
  const from = first.pullsFrom;
  const wanted = { state: 'all', from, known: from ? (first.pulls ?? []) : undefined } as const;
  const { pulls: candidates, newest } = await branchPulls(repository, wanted);
  // An App can have any name. One that opens pull requests here has write access.
  const surely = await trusted(candidates, 'any', () => false);
  const creators = uniq([bot, ACTIONS_BOT, ...surely.map(({ author }) => author.login)]);

  // A dashboard may lack its label. The closed issues are too many to list, so only likely authors' are.
  for (const creator of from ? [] : creators)
    issues.push(...(await titledIssues(repository, { state: 'closed', creator })));
  const dashboards = await dashboardsAmong(issues, creators);
  const known = stateIn(dashboards);
  const pulls = await trusted(candidates, 'any', (it) => known.pulls?.includes(it.number));
  const isTheApp = ({ login }: Author): boolean =>
    creators.includes(login) || /harnessmith/i.test(login);
  // Where the next listing may stop
  const numbers = [newest, known.pullsFrom ?? newest, ...candidates.map((it) => it.number)];
  return {
    pulls,
    dashboards,
    state: { ...known, pullsFrom: Math.min(...numbers) },
    appDashboard: open.find((it) => isUnmarkedBots(it, bot) && isTheApp(it.author))?.number,
  };
}

/** The App has a store, so its dashboard has no marker. */
function isUnmarkedBots({ author, body }: Writing, bot: string): boolean {
  const isOurs = [bot, ACTIONS_BOT].includes(author.login);
  return author.type === 'Bot' && !isOurs && !dashboardStateIn(body);
}

/** An author without write access can still edit the marker, so no text in it is ever committed. */
function stateIn(dashboards: Issue[]): DashboardState {
  const states = dashboards.flatMap(({ body, isAuthorGone }) => {
    const state = dashboardStateIn(body);
    if (!state || !isAuthorGone) return state ?? [];
    return { ...state, pushed: undefined, wishes: { ...state.wishes, lines: undefined } };
  });
  return mergedState(...states);
}

// A large repository's lists take a request for each hundred items, and a search takes one.
// Its index lags, so the newest page is always listed. If a search fails, the listing goes on.

type Listed = { number: number; title: string; body?: string | null; state: string };
type Origin = { author: Author | null; isCrossRepository: boolean };
type Node = Listed & Origin & Pick<BranchPull, 'branch' | 'isMerged'>;
type Wanted = { state: 'open' | 'all'; from?: number; known?: number[] };
type Filter = { state: 'open' | 'closed' | 'all'; creator?: string; labels?: string };
type Pulls = { pulls: BranchPull[]; newest: number };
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
export async function branchPulls(remote: Remote, wanted: Wanted): Promise<Pulls> {
  const [{ octokit, repo }, { state, from = 0, known }] = [remote, wanted];
  const pulls: BranchPull[] = [];
  let [newest, pages] = [1, 0];
  const request = { ...repo, state, per_page: 100 };
  for await (const { data } of octokit.paginate.iterator(octokit.rest.pulls.list, request)) {
    for (const it of data) {
      newest = Math.max(newest, it.number);
      // A fork can name its branch as it likes.
      const { ref: branch, repo: home } = it.head;
      if (branch.startsWith(BRANCH_PREFIX) && home?.id === it.base.repo.id)
        pulls.push({ ...writingOf(it, it.user), branch, isMerged: Boolean(it.merged_at) });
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
      const { author: own } = it;
      const author = own?.type === 'Bot' ? { ...own, id: 0, login: `${own.login}[bot]` } : own;
      return { ...writingOf(it, author), branch: it.branch, isMerged: it.isMerged };
    })
    .filter((it) => state === 'all' || it.isOpen);
}

/** The issues that have the dashboard's title. */
export async function titledIssues(at: Repository, filter: Filter): Promise<Issue[]> {
  const { octokit, repo, hasIssues } = at;
  if (!hasIssues) return [];
  const { paginate, request, rest } = octokit;
  const listing = { ...repo, ...filter, per_page: 100 };
  const q = `repo:${repo.owner}/${repo.repo} is:issue is:${filter.state} in:title "${DASHBOARD_TITLE}"`;
  const all = [];
  for await (const { data } of paginate.iterator(rest.issues.listForRepo, listing)) {
    all.push(...data);
    if (all.length !== 100 || filter.state === 'all') continue;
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
