import { commandIn } from '../../core/proposals/comment-command.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { CommandRequest } from '../store/tables.ts';
import { unlessMissing } from './errors.ts';
import { type Author, hasWriteAccess, type Repository } from './remote.ts';

const PAGES = 5;
const REPLY = /<!-- harnessmith: (later )?comment (\d+) -->\s*$/;

type Given = CommandRequest & { isAnswered: boolean; isPutOff: boolean };

/** An `issue_comment` event, from a webhook or from an Actions job. */
export type CommentEvent = {
  issue: { number: number; pull_request?: unknown };
  comment: { id: number | bigint; body: string; user: Author | null };
};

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
