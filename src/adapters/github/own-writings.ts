import { uniq, uniqBy } from 'es-toolkit';
import { dashboardStateIn } from '../../core/proposals/markers.ts';
import { type DashboardState, mergedState } from '../../core/proposals/memory.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { hasWriteAccess, type Repository } from './app.ts';
import { DASHBOARD_LABEL } from './issues.ts';
import { type Author, branchPulls } from './search.ts';
import { ACTIONS_BOT } from './token.ts';

/** A pull request or a dashboard that Harnessmith wrote, in any of the ways that it runs. */
type Writing = {
  number: number;
  title: string;
  body: string;
  author: Author;
  isOpen: boolean;
  /** Its author has lost write access since. */
  isAuthorGone?: boolean;
};
export type OwnPullRequest = Writing & { branch: string; isMerged: boolean };
type Issue = Writing & { isLabelled: boolean };

export type Writings = {
  pulls: OwnPullRequest[];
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
      const { type, login, id } = it.author;
      const isWriter =
        type === 'Bot'
          ? bots === 'any' || bots.includes(login)
          : await hasWriteAccess(repository, { login, id: String(id) });
      if (isWriter) kept.push(it);
      else if (wasTrusted(it)) kept.push({ ...it, isAuthorGone: true });
    }
    return kept.sort((a, b) => a.number - b.number);
  }
  // Another bot may file issues that strangers have written, so its marker proves nothing.
  const dashboardsAmong = (issues: Issue[], bots: string[]): Promise<Issue[]> =>
    trusted(
      issues.filter((it) => !isUnmarkedBots(it, bot)),
      bots,
      (it) => it.isLabelled && dashboardStateIn(it.body),
    );

  const open = await titledIssues(repository, { state: 'open' });
  const labelled = await titledIssues(repository, { state: 'all', labels: DASHBOARD_LABEL });
  const issues = [...labelled, ...open];
  const first = stateIn(await dashboardsAmong(issues, [bot, ACTIONS_BOT]));
  const { candidates, pullsFrom } = await pullsSince(repository, first);
  // An App can have any name. One that opens pull requests here has write access.
  const surely = await trusted(candidates, 'any', () => false);
  const creators = uniq([bot, ACTIONS_BOT, ...surely.map(({ author }) => author.login)]);

  // A dashboard may lack its label. The closed issues are too many to list, so only likely authors' are.
  for (const creator of first.pullsFrom ? [] : creators)
    issues.push(...(await titledIssues(repository, { state: 'closed', creator })));
  const dashboards = await dashboardsAmong(issues, creators);
  const known = stateIn(dashboards);
  const pulls = await trusted(candidates, 'any', (it) => known.pulls?.includes(it.number));
  const isTheApp = ({ login }: Author): boolean =>
    creators.includes(login) || /harnessmith/i.test(login);
  return {
    pulls,
    dashboards,
    state: { ...known, pullsFrom: Math.min(pullsFrom, known.pullsFrom ?? Infinity) },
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

async function titledIssues(
  { octokit, repo, hasIssues }: Repository,
  filter: { state: 'open' | 'closed' | 'all'; creator?: string; labels?: string },
): Promise<Issue[]> {
  if (!hasIssues) return [];
  const request = { ...repo, ...filter, per_page: 100 };
  const q = `repo:${repo.owner}/${repo.repo} is:issue is:${filter.state} in:title "${DASHBOARD_TITLE}"`;
  const all = [];
  for await (const { data } of octokit.paginate.iterator(
    octokit.rest.issues.listForRepo,
    request,
  )) {
    all.push(...data);
    if (all.length !== 100 || filter.labels) continue;
    // A search stands in for the older pages. Its index lags, so it cannot for the newest.
    const found = await octokit
      .request('GET /search/issues', { q, per_page: 100 })
      .catch(() => undefined);
    if (!found || found.data.incomplete_results || found.data.total_count > 100) continue;
    all.push(
      ...found.data.items.filter((it) => !filter.creator || it.user?.login === filter.creator),
    );
    break;
  }
  return all
    .filter((it) => !it.pull_request && it.title === DASHBOARD_TITLE)
    .filter((it) => filter.state === 'all' || it.state === filter.state)
    .map((it) => ({
      ...writingOf(it),
      isLabelled: it.labels.some(
        (label) => (typeof label === 'string' ? label : label.name) === DASHBOARD_LABEL,
      ),
    }));
}

/** Those from the repository's own `harnessmith/` branches, and where the next listing may stop. */
async function pullsSince(
  repository: Repository,
  { pullsFrom: from, pulls: listed = [] }: DashboardState,
): Promise<{ candidates: OwnPullRequest[]; pullsFrom: number }> {
  const known = from ? listed : undefined;
  const { pulls, newest } = await branchPulls(repository, { state: 'all', from, known });
  return {
    candidates: pulls.map((it) => ({ ...writingOf(it), branch: it.branch, isMerged: it.isMerged })),
    pullsFrom: Math.min(newest, ...pulls.map((it) => it.number)),
  };
}

function writingOf(it: {
  number: number;
  title: string;
  body?: string | null;
  user: Author | null;
  state: string;
}): Writing {
  const { number, title, body, user, state } = it;
  const author = user ?? { id: 0, login: 'ghost', type: 'User' };
  return { number, title, body: body ?? '', author, isOpen: state === 'open' };
}
