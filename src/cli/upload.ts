import { setTimeout } from 'node:timers/promises';
import { actionsToken } from '../adapters/actions-token.ts';
import { copilotSessions } from '../adapters/local/copilot-cloud.ts';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { namesOf, targetsFor } from '../adapters/local/remotes.ts';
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
import type { Passed } from '../core/door.ts';
import { redact } from '../core/sessions/redact.ts';
import { type Call, callsOf } from '../core/sessions/session.ts';
import { withholding } from './privacy.ts';
import { gatherSessions, idPrefixIn } from './sessions.ts';
import { printJson, warn, withFeedback } from './terminal.ts';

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

class NotLoggedIn extends InputError {}

export async function upload(args: string[], options: UploadOptions): Promise<void> {
  if (options.commit && !/^[\da-f]{7,64}$/.test(options.commit))
    throw new InputError(
      '--commit takes the hash of a commit, such as `git rev-parse HEAD` prints.',
    );
  const repository = options.repo ?? (await repositoryAround());
  const targets = await targetsFor(repository, options);
  const connect = await connector(options.server);
  const opening = connect().then((connection) => firstOpenTarget(connection, targets));
  const open = await (options.dryRun ? opening.catch(withoutServer) : opening);
  const withhold = withholding(await settingsFileOf(repository), open, options);
  const found = await withFeedback((feedback) =>
    options.copilot
      ? copilotSessions(args, open ? [open.name] : namesOf(targets), feedback)
      : gatherSessions(args, repository, feedback),
  );
  const sessions = found.map((session) => withhold(placed(session, options)));

  if (options.dryRun || !open) {
    const bodies = sessions.map(uploadBody);
    if (options.json) console.log(`{"sessions":[${bodies.join(',')}]}`);
    else for (const body of bodies) console.log(body);
    return console.error(`Would send ${plural(bodies.length, 'session')}. Nothing was sent.`);
  }

  const target = open.name;
  const outcomes = await withFeedback(async ({ show }) => {
    const sent: UploadResult[] = [];
    // A forgotten subagent can come back only after its parent.
    for (const session of sessions.toSorted((a, b) => depthOf(a) - depthOf(b))) {
      show(`Uploading ${sent.length + 1} of ${sessions.length}`);
      sent.push(await send(connect, target, session, isNamed(session, args)));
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
  if (count('forgotten') > 0)
    console.log(
      `Left out ${plural(count('forgotten'), 'session')} that the server was told to forget. To bring one back, name its id or file.`,
    );
}

/** A dry run also works with no server, though only the server knows the settings on GitHub. */
function withoutServer(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
  if (!(error instanceof NotLoggedIn))
    warn(`${error.message} Only the checkout's own words are redacted here.`);
}

function depthOf({ id }: SessionFile): number {
  return id.split('/').length;
}

/** By its own id or file, and not as one of a folder. */
function isNamed({ id, file }: SessionFile, args: string[]): boolean {
  return args.some((arg) => arg === file || id.startsWith(idPrefixIn(arg) ?? '/'));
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
  return async () => {
    if (!server)
      throw new NotLoggedIn(
        'Run `harnessmith login SERVER` first. In GitHub Actions, pass --server.',
      );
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
  session: Passed<'server', SessionFile>,
  restore: boolean,
): Promise<UploadResult> {
  const { id, file } = session;
  try {
    return { id, file, status: await uploadSession(await connect(), target, session, restore) };
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    if (error.status === 429 && error.retryAfterSeconds > 0) {
      await setTimeout(error.retryAfterSeconds * 1000);
      return send(connect, target, session, restore);
    }
    // These statuses concern one session. Any other error would repeat for all the rest.
    if (![400, 409, 413].includes(error.status)) throw error;
    return { id, file, status: 'refused', error: error.message };
  }
}
