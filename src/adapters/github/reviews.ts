import type { RestEndpointMethodTypes } from '@octokit/rest';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { compareText } from '../../core/base/lists.ts';
import { clip } from '../../core/base/text.ts';
import { agentBehind, agentNamedIn } from '../../core/ci/run.ts';
import type { RepositorySettings } from '../../core/harness/settings.ts';
import { commandIn } from '../../core/proposals/comment-command.ts';
import { isByAgent, ownWordsIn, type ReviewedPull } from '../../core/record/reviews.ts';
import { checkpointsNamedIn } from '../../core/sessions/checkpoints.ts';
import { redact } from '../../core/sessions/redact.ts';
import { hiderOf } from '../../core/sessions/withhold.ts';
import { rateLimitEnd, sparing, unlessMissing } from './errors.ts';
import { hasWriteAccess, type Remote } from './remote.ts';

const KEPT = { comments: 40, diffLines: 3, diffLength: 300 };

type Schemas<Route extends keyof Pulls> = Pulls[Route]['response']['data'];
type Pulls = RestEndpointMethodTypes['pulls'];
/** A review or a review comment. */
type Remark = Schemas<'getReview'> & Partial<Omit<Schemas<'getReviewComment'>, 'user'>>;

type Pull = Omit<ReviewedPull, 'agent' | 'comments'>;
type Comment = Omit<ReviewedPull['comments'][number], 'position'>;
type Found = Pull & { agent?: ReviewedPull['agent']; comments?: Comment[] };
/** `agentOf` is asked where the author, branch, commits and description reveal no agent. */
type Reading = { settings: RepositorySettings; agentOf: (pull: Pull) => Found['agent'] };
type Changes = AsyncGenerator<{ number: number; updatedAt: Date }[]>;

/** The pull requests that have changed since a time, a page at a time, newest first. */
export async function* changedPulls({ octokit, repo }: Remote, since: Date): Changes {
  const newestFirst = { ...repo, sort: 'updated', direction: 'desc', per_page: 100 } as const;
  const { paginate, rest } = octokit;
  for await (const page of paginate.iterator(rest.pulls.list, { ...newestFirst, state: 'all' })) {
    const changed = sparing(page).filter(({ updated_at }) => new Date(updated_at) >= since);
    yield changed
      .filter(({ head }) => !head.ref.startsWith(BRANCH_PREFIX))
      .map(({ number, updated_at }) => ({ number, updatedAt: new Date(updated_at) }));
    if (changed.length < page.data.length) return;
  }
}

/** The same for pull requests with an edited comment, which does not count as a change of theirs. */
export async function* pullsWithNewComments({ octokit, repo }: Remote, since: Date): Changes {
  const request = { ...repo, since: since.toISOString(), per_page: 100 };
  const list = octokit.rest.pulls.listReviewCommentsForRepo;
  for await (const page of octokit.paginate.iterator(list, request))
    yield sparing(page).map(({ pull_request_url, updated_at }) => ({
      number: Number(pull_request_url.split('/').at(-1)),
      updatedAt: new Date(updated_at),
    }));
}

/**
 * Undefined if nobody who counts has reviewed it, or if it cannot be one agent's work for this team.
 * It has no `comments` unless its agent is known, and someone is known to have looked.
 */
export async function readPull(
  remote: Remote,
  number: number,
  { settings, agentOf }: Reading,
): Promise<Found | undefined> {
  const { paginate, rest } = remote.octokit;
  const request = { ...remote.repo, pull_number: number, per_page: 100 };

  /** The rest is dropped page by page, so a stranger's text goes no further. */
  async function counted(list: 'listReviews' | 'listReviewComments'): Promise<Remark[]> {
    const kept: Remark[] = [];
    const route = rest.pulls[list] as typeof rest.pulls.listReviews;
    for await (const page of paginate.iterator(route, request))
      for (const it of sparing(page) as Remark[]) {
        const isNamed = settings.reviews.bots.some((name) => isSameBot(name, it.user?.login));
        if (it.user && (isBots(it) ? isNamed : await hasWriteAccess(remote, it.user)))
          kept.push(it);
      }
    return kept;
  }

  // Every comment belongs to a review, so one request settles most pull requests.
  const reviews = await unlessMissing(counted('listReviews'));
  if (!reviews?.length) return undefined;
  const got = await rest.pulls.get({ ...remote.repo, pull_number: number });
  const { head, base, user: opener, body, created_at } = sparing(got);
  const isFork = head.repo?.id !== base.repo.id;
  // A stranger can forge an agent's signs, and chooses the branch, the paths and the diff.
  if (isFork && !(opener && (await hasWriteAccess(remote, opener)))) return undefined;
  // From the default branch comes a release, which holds everyone's commits.
  const isDefault = head.ref === base.repo.default_branch;
  if ((isDefault && !isFork) || head.ref.startsWith(BRANCH_PREFIX)) return undefined;

  const commits = sparing(await rest.pulls.listCommits(request));
  const pull = {
    number,
    branch: isDefault ? '' : cleaned(head.ref),
    commits: commits.map(({ sha }) => sha),
    checkpoints: commits.flatMap(({ commit }) => checkpointsNamedIn(commit.message)),
    openedAt: new Date(created_at).toISOString(),
  };
  const signs = [
    agentBehind(head.ref, '', { name: opener?.login }),
    ...commits.map(({ commit }) => agentBehind('', commit.message, commit.author)),
    agentNamedIn(body ?? ''),
  ];
  const agent = signs.find((it) => it && it !== 'text') ?? signs.find(Boolean) ?? agentOf(pull);
  if (!agent) return pull;

  const pending = reviews.filter(({ state }) => state === 'PENDING').map(({ id }) => id);
  const all = await counted('listReviewComments');
  const inline = all.filter((it) => !pending.some((id) => id === it.pull_request_review_id));
  const followed = inline.some(isBots) ? await actedOn(remote, number, inline) : [];
  const given = reviews.filter((it) => !isBots(it) && !/PENDING|DISMISSED/.test(it.state));
  const remarks = [...given, ...inline.filter((it) => !isBots(it) || followed.includes(it))];
  const pushes = commits.map(({ sha, commit }) => ({ sha, at: commit.committer?.date ?? '' }));
  const comments = remarks.flatMap((it) => {
    const body = it.body ?? '';
    const at = new Date(it.created_at ?? it.submitted_at ?? 0).toISOString();
    const [isReply, isByOpener] = [Boolean(it.in_reply_to_id), it.user?.id === opener?.id];
    const isAgents = !isBots(it) && isByAgent({ body, at, isReply, isByOpener }, pushes);
    return isAgents || commandIn(body) ? [] : commentFrom(it, at, hiderOf(settings.redact));
  });
  if (comments.length === 0 && given.every(({ state }) => state === 'COMMENTED')) return pull;
  comments.sort((a, b) => compareText(a.at, b.at));
  return { ...pull, agent, comments: comments.slice(0, KEPT.comments) };
}

function commentFrom(remark: Remark, at: string, hide: (text: string) => string): Comment[] {
  const { id, user, body, html_url: url, path, diff_hunk = '', line, original_line } = remark;
  const text = hide(ownWordsIn(cleaned(body ?? '')));
  // A hunk ends at the line that the comment is on.
  const lines = hide(cleaned(diff_hunk)).split('\n').slice(-KEPT.diffLines);
  const [diff, fileLine] = [clip(lines.join('\n'), KEPT.diffLength), line ?? original_line];
  const place = path && { path: hide(cleaned(path)), fileLine: fileLine ?? undefined, diff };
  return text ? [{ id: String(id), authorId: String(user?.id), at, text, url, ...place }] : [];
}

function cleaned(text: string): string {
  return redact(text.replaceAll('\0', '').toWellFormed());
}

function isBots({ user }: Remark): boolean {
  return user?.type === 'Bot';
}

/** Copilot reviews as `copilot-pull-request-reviewer[bot]`, and comments as `Copilot`. */
function isSameBot(named: string, login = ''): boolean {
  const plain = (it: string): string =>
    it.toLowerCase().replace(/(?:-pull-request-reviewer)?(?:\[bot\])?$/, '');
  return plain(named) === plain(login);
}

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewThreads(first: 100) {
    nodes { resolutionReason comments(first: 1) { nodes { fullDatabaseId } } } } } } }`;
type Thread = { resolutionReason?: string; comments: { nodes: { fullDatabaseId: string }[] } };
type Threads = { repository: { pullRequest: { reviewThreads: { nodes: Thread[] } } } };

/** Those resolved as addressed, or with no reason given, those whose lines have since changed. */
async function actedOn(remote: Remote, number: number, comments: Remark[]): Promise<Remark[]> {
  const threads = await remote.octokit.graphql<Threads>(THREADS, { ...remote.repo, number }).then(
    ({ repository }) => repository.pullRequest.reviewThreads.nodes,
    (error: Error & { status?: number }) => {
      // An Enterprise Server may not know the field. An outage must not pass for that.
      if (rateLimitEnd(error) || (error.status ?? 0) >= 500) throw error;
      return [];
    },
  );
  return comments.filter(({ id, line, original_line, in_reply_to_id }) => {
    const thread = threads.find((it) => it.comments.nodes[0]?.fullDatabaseId === `${id}`);
    const isOutdated = !line && Boolean(original_line) && !in_reply_to_id;
    return thread?.resolutionReason ? thread.resolutionReason === 'ADDRESSED' : isOutdated;
  });
}
