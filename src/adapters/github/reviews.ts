import { z } from 'zod';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { compareText } from '../../core/base/lists.ts';
import { clip } from '../../core/base/text.ts';
import { agentBehind, agentNamedIn } from '../../core/ci/run.ts';
import {
  isByAgent,
  ownWordsIn,
  type ReviewComment,
  type ReviewedPull,
} from '../../core/findings/reviews.ts';
import { commandIn } from '../../core/proposals/comment-command.ts';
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
  diff_hunk: z.string().optional(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
});
type Remark = z.infer<typeof remarkSchema>;

/** Who counts. `bots` are the logins that the settings name. */
export type Reviewers = { canWrite: (person: Person) => Promise<boolean>; bots: string[] };

/** `agent` is what its author, branch, commits or description reveal. */
export type ReadPull = Omit<ReviewedPull, 'agent' | 'comments' | 'lastPosition'> & {
  agent?: ReviewedPull['agent'];
  comments: Omit<ReviewComment, 'position'>[];
};

/** The pull requests that have changed since a time, a page at a time, newest first. */
export async function* changedPulls(
  { octokit, repo }: Remote,
  since: Date,
): AsyncGenerator<{ number: number; updatedAt: Date }[]> {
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
export async function* pullsWithNewComments(
  { octokit, repo }: Remote,
  since: Date,
): ReturnType<typeof changedPulls> {
  const request = { ...repo, since: since.toISOString(), per_page: 100 };
  const list = octokit.rest.pulls.listReviewCommentsForRepo;
  for await (const page of octokit.paginate.iterator(list, request))
    yield sparing(page).map(({ pull_request_url, updated_at }) => ({
      number: Number(pull_request_url.split('/').at(-1)),
      updatedAt: new Date(updated_at),
    }));
}

/** Undefined if nobody who counts has reviewed it, or if it is a stranger's. */
export async function readPull(
  remote: Remote,
  number: number,
  { canWrite, bots }: Reviewers,
): Promise<ReadPull | undefined> {
  const { octokit, repo } = remote;
  const { pulls } = octokit.rest;
  const request = { ...repo, pull_number: number, per_page: 100 };
  const counts = async ({ user }: Remark): Promise<boolean> =>
    user?.type === 'Bot' ? bots.some((it) => isSameBot(it, user)) : !!user && canWrite(user);
  async function counted(list: typeof pulls.listReviews): Promise<Remark[]> {
    const kept: Remark[] = [];
    for await (const page of octokit.paginate.iterator(list, request))
      for (const remark of z.array(remarkSchema).parse(sparing(page)))
        if (await counts(remark)) kept.push(remark);
    return kept;
  }

  // Every comment belongs to a review, so one request settles most pull requests.
  const all = (await unlessMissing(counted(pulls.listReviews))) ?? [];
  const reviews = all.filter(({ state }) => state !== 'PENDING');
  if (reviews.length === 0) return undefined;
  const pull = sparing(await pulls.get({ ...repo, pull_number: number }));
  const opener = userSchema.nullish().parse(pull.user);
  // A stranger can forge an agent's signs, and chooses the branch, the paths and the diff.
  const isOurs = pull.head.repo?.id === pull.base.repo.id || (opener && (await canWrite(opener)));
  if (!isOurs || pull.head.ref.startsWith(BRANCH_PREFIX)) return undefined;

  const commits = sparing(await pulls.listCommits(request));
  const made = commits.map(({ sha, commit }) => ({ sha, at: commit.committer?.date ?? '' }));
  const pending = all.filter((it) => !reviews.includes(it)).map(({ id }) => id);
  const inline = (await counted(pulls.listReviewComments as never)).filter(
    (it) => !pending.includes(it.pull_request_review_id ?? ''),
  );
  const followed = inline.some(isBots) ? await actedOn(remote, number, inline) : [];
  const remarks = [
    ...reviews.filter((it) => !isBots(it) && it.state !== 'DISMISSED'),
    ...inline.filter((it) => !isBots(it) || followed.includes(it)),
  ];
  const comments = remarks.flatMap((it) => {
    const [body, at] = [
      it.body ?? '',
      new Date(it.created_at ?? it.submitted_at ?? 0).toISOString(),
    ];
    const isReply = Boolean(it.in_reply_to_id);
    const isAgents = isByAgent({ body, at, isReply, isByOpener: it.user?.id === opener?.id }, made);
    return (isAgents && !isBots(it)) || commandIn(body) ? [] : commentFrom(it, at);
  });
  const signs = [
    agentBehind(pull.head.ref, '', { name: opener?.login }),
    ...commits.map(({ commit }) => agentBehind('', commit.message, commit.author)),
    agentNamedIn(pull.body ?? ''),
  ];
  return {
    number,
    agent: signs.find((it) => it && it !== 'text') ?? signs.find(Boolean),
    checkpoints: commits.flatMap(({ commit }) => checkpointsNamedIn(commit.message)),
    branch: cleaned(pull.head.ref),
    commits: made.map(({ sha }) => sha),
    openedAt: new Date(pull.created_at).toISOString(),
    comments: comments.sort((a, b) => compareText(a.at, b.at)).slice(0, KEPT.comments),
  };
}

function commentFrom(remark: Remark, at: string): ReadPull['comments'] {
  const { id, user, body, html_url: url, path, diff_hunk, line, original_line } = remark;
  const text = ownWordsIn(cleaned(body ?? ''));
  // A hunk ends at the line that the comment is on.
  const diff = cleaned(diff_hunk ?? '')
    .split('\n')
    .slice(-KEPT.diffLines)
    .join('\n');
  const place = path && {
    path: cleaned(path),
    fileLine: line ?? original_line ?? undefined,
    diff: clip(diff, KEPT.diffLength),
  };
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
type Thread = {
  resolutionReason: string | null;
  comments: { nodes: { fullDatabaseId: string }[] };
};
type Threads = { repository: { pullRequest: { reviewThreads: { nodes: Thread[] } } } };

/** Those resolved as addressed, or with no reason given, those whose lines have since changed. */
async function actedOn(
  { octokit, repo }: Remote,
  number: number,
  comments: Remark[],
): Promise<Remark[]> {
  const threads = await octokit.graphql<Threads>(THREADS, { ...repo, number }).then(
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
