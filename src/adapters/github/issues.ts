import { fixed, fromRepository, type Passed } from '../../core/door.ts';
import type { Dashboard } from '../../core/plan/dashboard.ts';
import { fitted } from '../../core/report/comments.ts';
import { DASHBOARD_TITLE } from '../../core/report/dashboard.ts';
import { unless } from './errors.ts';
import type { Remote, Repository } from './remote.ts';

/** Only people with write access can label an issue, so it shows that its author had that. */
export const DASHBOARD_LABEL = 'harnessmith-dashboard';

/** Comments once per key. Anyone can copy a marker, so only our own login's and bots' count. */
export async function ensureComment(
  { octokit, repo, bot }: Repository,
  number: number,
  key: string,
  text: Passed<'repository'>,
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
export async function writeDashboard(
  { octokit, repo }: Repository,
  body: Passed<'repository'>,
  number?: number,
): Promise<number> {
  const { issues } = octokit.rest;
  const written = number
    ? issues.update({ ...repo, issue_number: number, body })
    : issues.create({ ...repo, title: DASHBOARD_TITLE, body });
  return (await written).data.number;
}

export async function labelDashboard({ octokit, repo }: Repository, number: number): Promise<void> {
  await octokit.rest.issues.addLabels({ ...repo, issue_number: number, labels: [DASHBOARD_LABEL] });
}
