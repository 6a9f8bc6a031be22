import { setTimeout } from 'node:timers/promises';
import { countBy, sortBy } from 'es-toolkit';
import { actionsToken } from '../adapters/actions-token.ts';
import { copilotSessions } from '../adapters/local/copilot-cloud.ts';
import type { SessionFile } from '../adapters/local/discovery.ts';
import { namesOf, targetsFor } from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import { LOGIN, logins } from '../adapters/local/state.ts';
import * as client from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { redact } from '../core/sessions/redact.ts';
import { type Call, callsOf } from '../core/sessions/session.ts';
import { withholding } from './privacy.ts';
import { gatherSessions, idPrefixIn } from './sessions.ts';
import { print, warn, withFeedback } from './terminal.ts';
import type { Options } from './usage/usage.ts';

type Place = { branch?: string; commit?: string };
type Flags = { server?: string; copilot?: boolean; dryRun?: boolean; text?: boolean };
type Result = { id: string; file: string; status: string; error?: string };

const NO_SERVER = 'Run `harnessmith login SERVER` first. In GitHub Actions, pass --server.';

export async function upload(args: string[], options: Options & Place & Flags): Promise<void> {
  const { repository, commit } = options;
  if (commit && !/^[\da-f]{7,64}$/.test(commit))
    throw new InputError(
      '--commit takes the hash of a commit, such as `git rev-parse HEAD` prints.',
    );
  const targets = await targetsFor(repository, options);
  const connect = await connector(options.server);
  const opening = connect().then((connection) => client.firstOpenTarget(connection, targets));
  const open = await (options.dryRun ? opening.catch(withoutServer) : opening);
  const withhold = withholding(await settingsFileOf(repository), open, options);
  const found = await withFeedback((feedback) =>
    options.copilot
      ? copilotSessions(args, open ? [open.name] : namesOf(targets), feedback)
      : gatherSessions(args, repository, feedback),
  );
  const sessions = found.map((session) => withhold(placed(session, options)));

  if (options.dryRun || !open) {
    const bodies = sessions.map(client.uploadBody);
    if (options.json) console.log(`{"sessions":[${bodies.join(',')}]}`);
    else for (const body of bodies) console.log(body);
    return console.error(`Would send ${plural(bodies.length, 'session')}. Nothing was sent.`);
  }

  const { name } = open;
  const results: Result[] = [];
  await withFeedback(async ({ show }) => {
    // A forgotten subagent can come back only after its parent.
    for (const session of sortBy(sessions, [({ id }) => id.split('/').length])) {
      show(`Uploading ${results.length + 1} of ${sessions.length}`);
      const { id, file } = session;
      // By its own id or file, and not as one of a folder.
      const isNamed = args.some((arg) => arg === file || id.startsWith(idPrefixIn(arg) ?? '/'));
      const outcome = await outcomeOf(async () =>
        client.uploadSession(await connect(), name, session, isNamed),
      );
      results.push({ id, file, ...outcome });
    }
  });

  const { stored = 0, unchanged = 0, forgotten, refused } = countBy(results, (it) => it.status);
  for (const { file, error } of results) if (error) console.error(`error: ${file}: ${error}`);
  if (refused) process.exitCode = 1;
  const sent = `Uploaded ${plural(stored, 'session')} to ${name}. ${unchanged} were there already.`;
  const leftOut = forgotten
    ? `\nLeft out ${plural(forgotten, 'session')} that the server was told to forget. To bring one back, name its id or file.`
    : '';
  print(options, { repository: name, sessions: results }, sent + leftOut);
}

/** A dry run also works with no server, though only the server knows the settings on GitHub. */
function withoutServer(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
  if (error.message !== NO_SERVER)
    warn(`${error.message} Only the checkout's own words are redacted here.`);
}

/** An agent that only reviewed gets no branch, or a person's pull request would count as its work. */
function placed(session: SessionFile, { branch, commit }: Place): SessionFile {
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
async function connector(address?: string): Promise<() => Promise<client.Connection>> {
  const login = await logins.get(LOGIN);
  const server = address ? client.serverUrl(address) : login?.server;
  return async () => {
    if (!server) throw new InputError(NO_SERVER);
    const token =
      process.env.HARNESSMITH_TOKEN ||
      (login?.server === server ? login.token : await actionsToken(server));
    if (!token)
      throw new InputError(`Run \`harnessmith login ${server}\` first, or set HARNESSMITH_TOKEN.`);
    return { server, token };
  };
}

async function outcomeOf(post: () => Promise<string>): Promise<Omit<Result, 'id' | 'file'>> {
  try {
    return { status: await post() };
  } catch (error) {
    if (!(error instanceof client.ServerError)) throw error;
    // These statuses concern one session. Any other error would repeat for all the rest.
    if ([400, 409, 413].includes(error.status)) return { status: 'refused', error: error.message };
    if (error.status !== 429 || !(error.retryAfterSeconds > 0)) throw error;
    await setTimeout(error.retryAfterSeconds * 1000);
    return outcomeOf(post);
  }
}
