import { setTimeout } from 'node:timers/promises';
import { actionsToken } from '../adapters/actions-token.ts';
import { copilotSessions } from '../adapters/local/copilot-cloud.ts';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { remotesOf, repositoryAround } from '../adapters/local/git.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import { LOGIN, logins } from '../adapters/local/state.ts';
import {
  type Connection,
  firstOpenTarget,
  ServerError,
  serverUrl,
  uploadBody,
  uploadSession,
} from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { redact } from '../core/sessions/redact.ts';
import { type Call, callsOf } from '../core/sessions/session.ts';
import { withholding } from './privacy.ts';
import { gatherSessions } from './sessions.ts';
import { printJson, withFeedback } from './terminal.ts';

type UploadOptions = {
  repo?: string;
  to?: string;
  server?: string;
  copilot?: boolean;
  branch?: string;
  commit?: string;
  dryRun?: boolean;
  text?: boolean;
  json?: boolean;
};
type UploadResult = { id: string; file: string; status: string; error?: string };

export async function upload(args: string[], options: UploadOptions): Promise<void> {
  if (options.commit && !/^[\da-f]{7,64}$/.test(options.commit))
    throw new InputError(
      '--commit takes the hash of a commit, such as `git rev-parse HEAD` prints.',
    );
  const repository = options.repo ?? (await repositoryAround());
  const connect = options.dryRun ? undefined : await connector(options.server);
  const withhold = withholding(await settingsFileOf(repository), options);
  const named = options.to ?? (options.repo ? undefined : process.env.GITHUB_REPOSITORY);
  const targets = named ? [named] : await remotesOf(repository);
  const found = await withFeedback((feedback) =>
    options.copilot
      ? copilotSessions(args, targets, feedback)
      : gatherSessions(args, repository, feedback),
  );
  const sessions = found.map((session) => withhold(placed(session, options)));

  if (!connect) {
    const bodies = sessions.map(uploadBody);
    if (options.json) console.log(`{"sessions":[${bodies.join(',')}]}`);
    else for (const body of bodies) console.log(body);
    return console.error(`Would send ${plural(bodies.length, 'session')}. Nothing was sent.`);
  }

  const target = await firstOpenTarget(await connect(), targets);
  const outcomes = await withFeedback(async ({ show }) => {
    const sent: UploadResult[] = [];
    for (const session of sessions) {
      show(`Uploading ${sent.length + 1} of ${sessions.length}`);
      sent.push(await send(connect, target, session));
    }
    return sent;
  });

  const count = (status: string): number =>
    outcomes.filter((outcome) => outcome.status === status).length;
  for (const { file, error } of outcomes) if (error) console.error(`error: ${file}: ${error}`);
  if (count('refused') > 0) process.exitCode = 1;
  if (options.json) return printJson({ repository: target, sessions: outcomes });
  console.log(
    `Uploaded ${plural(count('stored'), 'session')} to ${target}. ${count('unchanged')} were there already.`,
  );
}

/** An agent that only reviewed gets no branch, or a person's pull request would count as its work. */
function placed(session: SessionFile, { branch, commit }: UploadOptions): SessionFile {
  const isAuthor = branch && callsOf(session).some(changesRepository);
  return {
    ...session,
    branch: session.branch ?? (isAuthor ? redact(branch) : undefined),
    commit: session.commit ?? (commit || undefined),
  };
}

function changesRepository({ kind, tool, paths, command = '', outcome }: Call): boolean {
  const isEdit = kind === 'edit' && paths.some((path) => !/^(?:[/~$]|\w:)/.test(path));
  // With signed commits, claude-code-action commits through tools of its own.
  const isCommit = /\bgit commit\b/.test(command) || tool.startsWith('mcp__github_file_ops__');
  return outcome === 'ok' && (isEdit || isCommit);
}

/** A login's token goes only to its own server. An Actions token expires, so each use renews it. */
async function connector(address?: string): Promise<() => Promise<Connection>> {
  const login = await logins.get(LOGIN);
  const server = address ? serverUrl(address) : login?.server;
  if (!server)
    throw new InputError('Run `harnessmith login SERVER` first. In GitHub Actions, pass --server.');
  return async () => {
    const token =
      process.env.HARNESSMITH_TOKEN ||
      (login?.server === server ? login.token : await actionsToken(server));
    if (!token)
      throw new InputError(`Run \`harnessmith login ${server}\` first, or set HARNESSMITH_TOKEN.`);
    return { server, token };
  };
}

async function send(
  connect: () => Promise<Connection>,
  target: string,
  session: SessionFile,
): Promise<UploadResult> {
  const { id, file } = session;
  try {
    return { id, file, status: await uploadSession(await connect(), target, session) };
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    if (error.status === 429 && error.retryAfterSeconds > 0) {
      await setTimeout(error.retryAfterSeconds * 1000);
      return send(connect, target, session);
    }
    // These statuses concern one session. Any other error would repeat for all the rest.
    if (![400, 409, 413].includes(error.status)) throw error;
    return { id, file, status: 'refused', error: error.message };
  }
}
