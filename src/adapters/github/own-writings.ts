import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { unique, uniqueBy } from '../../core/base/lists.ts';
import { dashboardStateIn } from '../../core/proposals/markers.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { type Repository, writeAccessIn } from './app.ts';
import { ACTIONS_BOT } from './token.ts';

type Author = { id: number | bigint; login: string; type: string } | null;

/** A pull request or a dashboard that Harnessmith wrote, in any of the ways that it runs. */
type Writing = {
  number: number;
  title: string;
  body: string;
  author: NonNullable<Author>;
  isOpen: boolean;
};
export type OwnPullRequest = Writing & { branch: string; isMerged: boolean };

export type Writings = {
  pulls: OwnPullRequest[];
  /** Those that `run` wrote. */
  dashboards: Writing[];
  /** The number of an open dashboard that an App other than this caller keeps. */
  appDashboard?: number;
};

/** Oldest first. Anyone can copy a title, a branch's name or a marker, so the author decides. */
export async function ownWritings(repository: Repository): Promise<Writings> {
  const { octokit, repo, bot, hasIssues } = repository;
  const canWrite = writeAccessIn(repository);
  async function trusted<T extends { number: number; author: Author }>(
    all: T[],
    isOurBot: (login: string) => boolean,
  ): Promise<(T & { author: NonNullable<Author> })[]> {
    const kept = [];
    for (const { author, ...it } of uniqueBy(all, ({ number }) => number)) {
      if (!author) continue;
      const isBot = author.type === 'Bot';
      if (isBot ? isOurBot(author.login) : await canWrite({ ...author, id: String(author.id) }))
        kept.push({ ...(it as T), author });
    }
    return kept.sort((a, b) => a.number - b.number);
  }

  const everyPull = { ...repo, state: 'all', per_page: 100 } as const;
  const pulls = await trusted(
    await octokit.paginate(octokit.rest.pulls.list, everyPull, ({ data }) =>
      data
        .filter(({ head, base }) => head.ref.startsWith(BRANCH_PREFIX) && isSame(head, base))
        .map((it) => ({ ...writingOf(it), branch: it.head.ref, isMerged: Boolean(it.merged_at) })),
    ),
    // An App can have any name. One that opens pull requests here has write access.
    () => true,
  );

  // The closed issues are too many to list, so only likely authors' are.
  const creators = unique([bot, ACTIONS_BOT, ...pulls.map(({ author }) => author.login)]);
  const filters = [
    { state: 'open' } as const,
    ...creators.map((creator) => ({ state: 'closed', creator }) as const),
  ];
  const issues: ReturnType<typeof writingOf>[] = [];
  for (const filter of hasIssues ? filters : []) {
    const request = { ...repo, ...filter, per_page: 100 };
    issues.push(
      ...(await octokit.paginate(octokit.rest.issues.listForRepo, request, ({ data }) =>
        data.filter((it) => !it.pull_request && it.title === DASHBOARD_TITLE).map(writingOf),
      )),
    );
  }
  const isTheApps = ({ author, body }: (typeof issues)[number]): boolean =>
    author?.type === 'Bot' && ![bot, ACTIONS_BOT].includes(author.login) && !dashboardStateIn(body);
  // Another bot may file issues that strangers have written, so its marker proves nothing.
  const dashboards = await trusted(
    issues.filter((it) => !isTheApps(it)),
    (it) => creators.includes(it),
  );
  return {
    pulls,
    dashboards,
    appDashboard: issues.find((it) => it.isOpen && isTheApps(it))?.number,
  };
}

type Side = { repo?: { id: number | bigint } | null };

function isSame(head: Side, base: Side): boolean {
  return head.repo?.id === base.repo?.id;
}

function writingOf(it: {
  number: number;
  title: string;
  body?: string | null;
  user: Author;
  state: string;
}): Omit<Writing, 'author'> & { author: Author } {
  const { number, title, body, user, state } = it;
  return { number, title, body: body ?? '', author: user, isOpen: state === 'open' };
}
