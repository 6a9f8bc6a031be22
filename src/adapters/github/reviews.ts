import { z } from 'zod';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { compareText } from '../../core/base/lists.ts';
import { clip } from '../../core/base/text.ts';
import { agentBehind, agentNamedIn } from '../../core/ci/run.ts';
import { commandIn } from '../../core/proposals/comment-command.ts';
import { isByAgent, ownWordsIn, type ReviewedPull } from '../../core/record/reviews.ts';
import { checkpointsNamedIn } from '../../core/sessions/checkpoints.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { Person, Remote } from './app.ts';
import { rateLimitEnd, sparing, unlessMissing } from './errors.ts';

const KEPT = { comments: 40, diffLines: 3, diffLength: 300 };

const userSchema = z.object({ id: z.coerce.string(), login: z.string(), type: z.string() });
type User = z.infer<typeof userSchema>;

/** A review and a review comment, as far as they are alike. */
const remarkSchema = z.object({
  id: z.coerce.string(),
  user: userSchema.nullish(),
  body: z.string().nullish(),
  html_url: z.string(),
  state: z.string().optional(),
  submitted_at: z.string().nullish(),
  created_at: z.string().optional(),
  pull_request_review_id: z.coerce.string().nullish(),
  in_reply_to_id: z.unknown().optional(),
  path: z.string().optional(),
  diff_hunk: z.string().default(''),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
});
type Remark = z.infer<typeof remarkSchema>;

/** Who counts. `bots` are the logins that the settings name. */
export type Reviewers = { canWrite: (person: Person) => Promise<boolean>; bots: string[] };

/** A pull request that someone who counts has reviewed, before its comments are read. */
type Found = {
  pull: Omit<ReviewedPull, 'agent' | 'comments'>;
  /** What its author, branch, commits or description reveal. */
  agent?: ReviewedPull['agent'];
  openerId?: string;
  commits: { sha: string; at: string }[];
  reviews: Remark[];
};
type Comment = Omit<ReviewedPull['comments'][number], 'position'>;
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

/** Undefined if nobody who counts has reviewed it, or if it cannot be one agent's work for this team. */
export async function readPull(
  remote: Remote,
  number: number,
  reviewers: Reviewers,
): Promise<Found | undefined> {
  const { pulls } = remote.octokit.rest;
  const request = { ...remote.repo, pull_number: number };
  // Every comment belongs to a review, so one request settles most pull requests.
  const reviews = await unlessMissing(counted(remote, 'listReviews', number, reviewers));
  if (!reviews?.length) return undefined;
  const { head, base, user, body, created_at } = sparing(await pulls.get(request));
  const opener = userSchema.nullish().parse(user);
  const isFork = head.repo?.id !== base.repo.id;
  // A stranger can forge an agent's signs, and chooses the branch, the paths and the diff.
  if (isFork && !(opener && (await reviewers.canWrite(opener)))) return undefined;
  // From the default branch comes a release, which holds everyone's commits.
  const isDefault = head.ref === base.repo.default_branch;
  if ((isDefault && !isFork) || head.ref.startsWith(BRANCH_PREFIX)) return undefined;

  const commits = sparing(await pulls.listCommits({ ...request, per_page: 100 }));
  const signs = [
    agentBehind(head.ref, '', { name: opener?.login }),
    ...commits.map(({ commit }) => agentBehind('', commit.message, commit.author)),
    agentNamedIn(body ?? ''),
  ];
  return {
    pull: {
      number,
      branch: isDefault ? '' : cleaned(head.ref),
      commits: commits.map(({ sha }) => sha),
      checkpoints: commits.flatMap(({ commit }) => checkpointsNamedIn(commit.message)),
      openedAt: new Date(created_at).toISOString(),
    },
    agent: signs.find((it) => it && it !== 'text') ?? signs.find(Boolean),
    openerId: opener?.id,
    commits: commits.map(({ sha, commit }) => ({ sha, at: commit.committer?.date ?? '' })),
    reviews,
  };
}

/** Those that count. Undefined if there is none and no person gave a verdict: then nobody is known to have looked. */
export async function readComments(
  remote: Remote,
  { pull: { number }, openerId, commits, reviews }: Found,
  reviewers: Reviewers,
): Promise<Comment[] | undefined> {
  const pending = reviews.filter(({ state }) => state === 'PENDING').map(({ id }) => id);
  const inline = (await counted(remote, 'listReviewComments', number, reviewers)).filter(
    (it) => !pending.includes(it.pull_request_review_id ?? ''),
  );
  const followed = inline.some(isBots) ? await actedOn(remote, number, inline) : [];
  const given = reviews.filter((it) => !isBots(it) && !/PENDING|DISMISSED/.test(it.state ?? ''));
  const remarks = [...given, ...inline.filter((it) => !isBots(it) || followed.includes(it))];
  const comments = remarks.flatMap((it) => {
    const body = it.body ?? '';
    const at = new Date(it.created_at ?? it.submitted_at ?? 0).toISOString();
    const [isReply, isByOpener] = [Boolean(it.in_reply_to_id), it.user?.id === openerId];
    const isAgents = !isBots(it) && isByAgent({ body, at, isReply, isByOpener }, commits);
    return isAgents || commandIn(body) ? [] : commentFrom(it, at);
  });
  if (comments.length === 0 && given.every(({ state }) => state === 'COMMENTED')) return undefined;
  return comments.sort((a, b) => compareText(a.at, b.at)).slice(0, KEPT.comments);
}

/** The rest is dropped page by page, so a stranger's text goes no further. */
async function counted(
  { octokit, repo }: Remote,
  list: 'listReviews' | 'listReviewComments',
  pull_number: number,
  { canWrite, bots }: Reviewers,
): Promise<Remark[]> {
  const kept: Remark[] = [];
  const route = octokit.rest.pulls[list] as typeof octokit.rest.pulls.listReviews;
  const request = { ...repo, pull_number, per_page: 100 };
  for await (const page of octokit.paginate.iterator(route, request)) {
    for (const remark of z.array(remarkSchema).parse(sparing(page))) {
      const { user } = remark;
      const isNamed = user && bots.some((it) => isSameBot(it, user));
      if (isBots(remark) ? isNamed : user && (await canWrite(user))) kept.push(remark);
    }
  }
  return kept;
}

function commentFrom(remark: Remark, at: string): Comment[] {
  const { id, user, body, html_url: url, path, diff_hunk, line, original_line } = remark;
  const text = ownWordsIn(cleaned(body ?? ''));
  // A hunk ends at the line that the comment is on.
  const lines = cleaned(diff_hunk).split('\n').slice(-KEPT.diffLines);
  const diff = clip(lines.join('\n'), KEPT.diffLength);
  const place = path && { path: cleaned(path), fileLine: line ?? original_line ?? undefined, diff };
  return text ? [{ id, authorId: user?.id ?? '', at, text, url, ...place }] : [];
}

function cleaned(text: string): string {
  return redact(text.replaceAll('\0', '').toWellFormed());
}

function isBots({ user }: Remark): boolean {
  return user?.type === 'Bot';
}

/** Copilot reviews as `copilot-pull-request-reviewer[bot]`, and comments as `Copilot`. */
function isSameBot(named: string, { login }: User): boolean {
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
    const thread = threads.find(({ comments: { nodes } }) => nodes[0]?.fullDatabaseId === id);
    const isOutdated = !line && Boolean(original_line) && !in_reply_to_id;
    return thread?.resolutionReason ? thread.resolutionReason === 'ADDRESSED' : isOutdated;
  });
}
