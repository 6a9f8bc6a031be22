import { fixed, fromRepository, type Passed } from '../../core/door.ts';
import type { Dashboard } from '../../core/plan/dashboard.ts';
import { commandIn } from '../../core/proposals/comment-command.ts';
import { fitted } from '../../core/report/comments.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { CommandRequest } from '../store/tables.ts';
import { unless, unlessMissing } from './errors.ts';
import { type Author, hasWriteAccess, type Remote, type Repository } from './remote.ts';

/** Only people with write access can label an issue, so it shows that its author had that. */
export const DASHBOARD_LABEL = 'harnessmith-dashboard';
const PAGES = 5;
const REPLY = /<!-- harnessmith: (later )?comment (\d+) -->\s*$/;

type Text = Passed<'repository'>;
type Given = CommandRequest & { isAnswered: boolean; isPutOff: boolean };

/** An `issue_comment` event, from a webhook or from an Actions job. */
export type CommentEvent = {
  issue: { number: number; pull_request?: unknown };
  comment: { id: number | bigint; body: string; user: Author | null };
};

/** Comments once per key. Anyone can copy a marker, so only our own login's and bots' count. */
export async function ensureComment(
  { octokit, repo, bot }: Repository,
  number: number,
  key: string,
  text: Text,
): Promise<void> {
  const marker = `<!-- harnessmith: ${key} -->`;
  const { issues } = octokit.rest;
  const issue = { ...repo, issue_number: number };
  const comments = await octokit.paginate(issues.listComments, { ...issue, per_page: 100 });
  const ours = comments.filter(({ user }) => user?.login === bot || user?.type === 'Bot');
  if (ours.some(({ body }) => body?.trimEnd().endsWith(marker))) return;
  await issues.createComment({ ...issue, body: `${fitted(text)}\n\n${marker}` });
}

export async function acknowledge({ octokit, repo }: Remote, comment_id: number): Promise<void> {
  await octokit.rest.reactions.createForIssueComment({ ...repo, comment_id, content: 'eyes' });
}

export async function readDashboard({ octokit, repo }: Remote, number: number): Promise<Dashboard> {
  const issue = octokit.rest.issues.get({ ...repo, issue_number: number });
  const data = (await unless([403, 404, 410], issue))?.data;
  if (!data) return { number, isOpen: false, body: fixed('') };
  const body = fromRepository({ ...data, body: data.body?.replaceAll('\r\n', '\n') });
  // A transferred issue redirects to its new place, where it has another number.
  return { number, isOpen: data.state === 'open' && data.number === number, body };
}

/** Updates the dashboard issue, or without `number` opens one. Returns its number. */
export async function writeDashboard(at: Remote, body: Text, number?: number): Promise<number> {
  const [{ issues }, { repo }] = [at.octokit.rest, at];
  const written = number
    ? issues.update({ ...repo, issue_number: number, body })
    : issues.create({ ...repo, title: DASHBOARD_TITLE, body });
  return (await written).data.number;
}

export async function labelDashboard({ octokit, repo }: Repository, number: number): Promise<void> {
  await octokit.rest.issues.addLabels({ ...repo, issue_number: number, labels: [DASHBOARD_LABEL] });
}

/** The command that a person's comment holds, if any. Nothing has checked their access yet. */
export function requestIn({ issue, comment }: CommentEvent): CommandRequest | undefined {
  const { id, user, body } = comment;
  if (user?.type !== 'User') return undefined;
  const command = commandIn(redact(body.replaceAll('\0', '').toWellFormed()));
  const author = { id: String(user.id), login: user.login };
  const place = { number: issue.number, isPullRequest: Boolean(issue.pull_request) };
  return command && { type: 'command', ...place, commentId: Number(id), author, command };
}

/** The commands that writers have given since a time, oldest first. */
export async function commandsSince(repository: Repository, since: Date): Promise<Given[]> {
  const { octokit, repo } = repository;
  const newestFirst = { sort: 'created', direction: 'desc', per_page: 100 } as const;
  const request = { ...repo, ...newestFirst, since: since.toISOString() };
  const comments = [];
  for (let page = 1; page <= PAGES && comments.length === 100 * (page - 1); page++) {
    const listing = octokit.rest.issues.listCommentsForRepo({ ...request, page });
    comments.push(...((await unlessMissing(listing))?.data ?? []));
  }

  const [given, replies] = [[] as CommandRequest[], new Set<string>()];
  for (const comment of comments.toReversed()) {
    const { user, body = '', issue_url, html_url, created_at, updated_at } = comment;
    const [, later = '', repliedTo] = REPLY.exec(body) ?? [];
    const number = Number(issue_url.split('/').at(-1));
    const issue = { number, pull_request: /\/pull\/\d+#/.test(html_url) };
    // As with a webhook, an edit gives no command: others can edit a writer's comment.
    const isNew = !repliedTo && created_at === updated_at;
    const command = isNew ? requestIn({ issue, comment: { ...comment, body } }) : undefined;
    if (!user || !(command ?? repliedTo)) continue;
    if (user.type !== 'Bot' && !(await hasWriteAccess(repository, user))) continue;
    if (command) given.push(command);
    else replies.add(later + repliedTo);
  }
  return given.map((it) => ({
    ...it,
    isAnswered: replies.has(String(it.commentId)),
    isPutOff: replies.has(`later ${it.commentId}`),
  }));
}
