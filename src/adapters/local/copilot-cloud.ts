import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { InputError } from '../../core/base/input-error.ts';
import { parseJson } from '../../core/base/json.ts';
import { clip, oneLine } from '../../core/base/text.ts';
import { readCloudLog } from '../../core/sessions/readers/copilot-cloud.ts';
import type { Feedback, SessionFile } from './discovery.ts';

const time = z.iso.datetime({ offset: true }).transform((it) => new Date(it).toISOString());
const taskSchema = z.object({
  id: z.guid(),
  repository: z.string().nullish(),
  pullRequestUrl: z.url().nullish(),
  createdAt: time,
  completedAt: time.nullish(),
});
const FIELDS = ['--json', Object.keys(taskSchema.shape).join()];
// Plain and unwrapped. A line break would garble a command, and hide a secret from redaction.
const PLAIN = { GH_MDWIDTH: '0', GH_FORCE_TTY: '', CLICOLOR_FORCE: '', GLAMOUR_STYLE: 'notty' };

/** The named sessions of Copilot's cloud agent, or else the person's latest in these repositories. */
export async function copilotSessions(
  ids: string[],
  repositories: string[],
  { show, warnings }: Feedback,
): Promise<SessionFile[]> {
  const list = ['agent-task', 'list', '--limit', '100', ...FIELDS];
  const tasks = ids.length > 0 ? [] : await askGh(z.array(taskSchema), list);
  for (const id of ids)
    tasks.push(await askGh(taskSchema, ['agent-task', 'view', ...FIELDS, '--', id]));

  const sessions: SessionFile[] = [];
  for (const { id, pullRequestUrl, createdAt, completedAt, ...task } of tasks) {
    const repository = task.repository ?? '';
    if (!repositories.some((it) => it.toLowerCase() === repository.toLowerCase())) {
      if (ids.length === 0) continue;
      throw new InputError(`${id} is not a session of ${repositories.join(' or ')}.`);
    }
    show(`Reading Copilot's session ${id}`);
    const view = ['pr', 'view', pullRequestUrl ?? '', '--json', 'headRefName'];
    const pull = pullRequestUrl ? await askGh(z.object({ headRefName: z.string() }), view) : null;
    const log = await gh(['agent-task', 'view', id, '--log']);
    const session = readCloudLog(log, { id, repository, branch: pull?.headRefName });
    const times = { startedAt: createdAt, endedAt: completedAt ?? undefined };
    if (session.events.length > 0) sessions.push({ ...session, ...times, file: id });
    else warnings.push(`${id}: Its log shows no commands or edits, and is left out.`);
  }
  return sessions;
}

async function askGh<T>(schema: z.ZodType<T>, args: string[]): Promise<T> {
  const answer = schema.safeParse(parseJson(await gh(args))).data;
  if (!answer) throw new InputError(`\`gh ${args.join(' ')}\` did not print the expected JSON.`);
  return answer;
}

function gh(args: string[]): Promise<string> {
  const options = { env: { ...process.env, ...PLAIN }, maxBuffer: 2 ** 26 };
  return promisify(execFile)('gh', args, options).then(
    ({ stdout }) => stdout.replaceAll('\r\n', '\n'),
    ({ code, stderr, message }: NodeJS.ErrnoException & { stderr?: string }) => {
      const reason = code === 'ENOENT' ? 'GitHub CLI is not installed.' : stderr || message;
      throw new InputError(`\`gh ${args[0]} ${args[1]}\` failed: ${clip(oneLine(reason), 300)}`);
    },
  );
}
