import { uniq, uniqBy } from 'es-toolkit';
import { dashboardStateIn } from '../../core/proposals/markers.ts';
import { type DashboardState, mergedState } from '../../core/proposals/memory.ts';
import { DASHBOARD_LABEL } from './issues.ts';
import { type Author, hasWriteAccess, type Repository } from './remote.ts';
import { type BranchPull, branchPulls, type Issue, titledIssues, type Writing } from './search.ts';
import { ACTIONS_BOT } from './token.ts';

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
