import { commandIn } from '../../core/proposals/comment-command.ts';
import { redact } from '../../core/sessions/redact.ts';
import type { CommandRequest } from '../store/tables.ts';

/** An `issue_comment` event, from a webhook or from an Actions job. */
export type CommentEvent = {
  issue: { number: number; pull_request?: unknown };
  comment: {
    id: number | bigint;
    body: string;
    user: { id: number | bigint; login: string; type?: string } | null;
  };
};

/** The command that a person's comment holds, if any. Nothing has checked their access yet. */
export function requestIn({ issue, comment }: CommentEvent): CommandRequest | undefined {
  const { id, user, body } = comment;
  if (user?.type !== 'User') return undefined;
  const command = commandIn(redact(body.replaceAll('\0', '').toWellFormed()));
  return (
    command && {
      type: 'command',
      number: issue.number,
      isPullRequest: Boolean(issue.pull_request),
      commentId: Number(id),
      author: { id: String(user.id), login: user.login },
      command,
    }
  );
}
