import type { CommandRequest } from '../store/tables.ts';
import { hasWriteAccess, type Repository } from './app.ts';
import { requestIn } from './comment-events.ts';
import { unlessMissing } from './errors.ts';

const PAGES = 5;
const REPLY = /<!-- harnessmith: (later )?comment (\d+) -->\s*$/;

type Given = CommandRequest & { isAnswered: boolean; isPutOff: boolean };

/** The commands that writers have given since a time, oldest first. */
export async function commandsSince(repository: Repository, since: Date): Promise<Given[]> {
  const { octokit, repo } = repository;
  const newestFirst = { sort: 'created', direction: 'desc', per_page: 100 } as const;
  const request = { ...repo, ...newestFirst, since: since.toISOString() };
  const comments = [];
  for (let page = 1; page <= PAGES && comments.length === 100 * (page - 1); page++) {
    const listed = await unlessMissing(
      octokit.rest.issues.listCommentsForRepo({ ...request, page }),
    );
    comments.push(...(listed?.data ?? []));
  }

  const [given, replies] = [[] as CommandRequest[], new Set<string>()];
  for (const comment of comments.toReversed()) {
    const { user, body = '', issue_url, html_url, created_at, updated_at } = comment;
    const [, later = '', repliedTo] = REPLY.exec(body) ?? [];
    const issue = {
      number: Number(issue_url.split('/').at(-1)),
      pull_request: /\/pull\/\d+#/.test(html_url),
    };
    // As with a webhook, an edit gives no command: others can edit a writer's comment.
    const isNew = !repliedTo && created_at === updated_at;
    const command = isNew ? requestIn({ issue, comment: { ...comment, body } }) : undefined;
    if (!user || !(command ?? repliedTo)) continue;
    if (
      user.type !== 'Bot' &&
      !(await hasWriteAccess(repository, { ...user, id: String(user.id) }))
    )
      continue;
    if (command) given.push(command);
    else replies.add(later + repliedTo);
  }
  return given.map((it) => ({
    ...it,
    isAnswered: replies.has(String(it.commentId)),
    isPutOff: replies.has(`later ${it.commentId}`),
  }));
}
