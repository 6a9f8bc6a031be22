import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { countBy, sortBy } from 'es-toolkit';
import { copilotSessions } from '../adapters/local/copilot-cloud.ts';
import { discoverSessions, type SessionFile } from '../adapters/local/discovery.ts';
import {
  chosenTarget,
  DoubtfulTarget,
  namesOf,
  targetsFor,
  territoryOf,
} from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import * as state from '../adapters/local/state.ts';
import { LOGIN, logins, outbox, outboxFaults, startNotes } from '../adapters/local/state.ts';
import { asTranscript, readEvidence } from '../adapters/local/transcripts.ts';
import * as client from '../adapters/server-client.ts';
import { firstOpenTarget, ServerError, uploadSession } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural, shortHash } from '../core/base/text.ts';
import { DAY_MS } from '../core/base/time.ts';
import { redact } from '../core/sessions/redact.ts';
import { type Call, callsOf } from '../core/sessions/session.ts';
import { withholding } from './privacy.ts';
import { completed, gatherSessions, idPrefixIn } from './sessions.ts';
import { type Options, print, warn, withFeedback } from './terminal.ts';

type Place = { branch?: string; commit?: string };
type Flags = { server?: string; copilot?: boolean; dryRun?: boolean; text?: boolean };
type Post = () => Promise<string>;
type Result = { id: string; file: string; status: string; error?: string };

const NO_SERVER = 'Run `harnessmith login SERVER` first. In GitHub Actions, pass --server.';
const NO_HASH = '--commit takes the hash of a commit, such as `git rev-parse HEAD` prints.';
/** The waits before each attempt. After the last attempt, the next session's hook tries again. */
const WAITS_SECONDS = [0, 5, 60, 600];
// Copilot writes its last reply after the end hook has returned.
const QUIET_MS = 1500;

/** A session that was quit at once leaves none. */
class NoTranscript extends Error {}

export async function upload(args: string[], options: Options & Place & Flags): Promise<void> {
  const { repository, commit } = options;
  if (commit && !/^[\da-f]{7,64}$/.test(commit)) throw new InputError(NO_HASH);
  const targets = await targetsFor(options);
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
      const post: Post = async () => uploadSession(await connect(), name, session, isNamed);
      results.push({ id, file, ...(await outcomeOf(post)) });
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
      (login?.server === server ? login.token : await client.actionsToken(server));
    if (!token)
      throw new InputError(`Run \`harnessmith login ${server}\` first, or set HARNESSMITH_TOKEN.`);
    return { server, token };
  };
}

async function outcomeOf(post: Post): Promise<Omit<Result, 'id' | 'file'>> {
  try {
    return { status: await post() };
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    // These statuses concern one session. Any other error would repeat for all the rest.
    if ([400, 409, 413].includes(error.status)) return { status: 'refused', error: error.message };
    if (error.status !== 429 || !(error.retryAfterSeconds > 0)) throw error;
    await setTimeout(error.retryAfterSeconds * 1000);
    return outcomeOf(post);
  }
}

/** Uploads what the end hook left in the outbox. Runs in the background, with no output. */
export async function flush(): Promise<void> {
  await Promise.all([outbox.forgetOld(), outboxFaults.forgetOld(), startNotes.forgetOld()]);
  for (const seconds of WAITS_SECONDS) {
    await setTimeout(seconds * 1000);
    if (await sendAll()) return;
  }
}

/** Returns false if a retry soon may help. Concurrent flushes are safe, as uploads can repeat. */
async function sendAll(): Promise<boolean> {
  let isSettled = true;
  // Newest first, or those that are always refused could use up the rate limit at every try.
  const keys = (await outbox.keys()).reverse();
  for (const key of keys) {
    const [login, pending] = await Promise.all([logins.get(LOGIN), outbox.get(key)]);
    if (!login || !pending) continue;
    const error = await send(login, pending).catch((thrown: Error) => thrown);
    const at = new Date().toISOString();
    if (key === keys[0])
      await state.lastUploads.put(state.LAST_UPLOAD, { at, error: error?.message });
    if (error && mayPass(error, pending)) await outboxFaults.put(key, error.message);
    else await Promise.all([outbox.remove(key), outboxFaults.remove(key)]);
    if (!(error instanceof ServerError)) continue;
    // The rest would fail alike. Any other fault of one session must not hold them up.
    if (error.status === 0 || error.status === 429) return false;
    isSettled &&= !error.isTemporary;
  }
  return isSettled;
}

/** Most faults pass with a new login, installation, setting or server. An upload expires in 30 days. */
function mayPass(error: Error, { targets }: state.PendingUpload): boolean {
  if (error instanceof ServerError) return ![409, 413].includes(error.status);
  return error instanceof DoubtfulTarget ? targets.length > 0 : !(error instanceof NoTranscript);
}

async function send(connection: state.Login, pending: state.PendingUpload): Promise<undefined> {
  const targets = (await chosenTarget(pending.root)) ?? pending.targets;
  const target = await firstOpenTarget(connection, targets);
  const withhold = withholding((await settingsFileOf(pending.root)) ?? pending.settings, target);
  await untilQuiet(pending);
  const family = await familyOf(pending);
  if (family.length === 0)
    throw new NoTranscript(`No transcript of session ${pending.sessionId} was found.`);
  const sent = family.map((session) => uploadSession(connection, target.name, withhold(session)));
  const results = await Promise.allSettled(sent);
  const errors = results.flatMap((it) => ('reason' in it ? [it.reason as ServerError] : []));
  const error = errors.find(({ isTemporary }) => isTemporary) ?? errors[0];
  // The server has just answered, so silence is about this session. A proxy may refuse its size.
  if (error) throw error.status === 0 ? new ServerError(error.message, 502) : error;
}

async function untilQuiet({ transcript = '', endedAt }: state.PendingUpload): Promise<void> {
  for (let tries = 0; tries < 20; tries++) {
    const changedAt = (await stat(transcript).catch(() => undefined))?.mtimeMs ?? 0;
    if (Date.now() - Math.max(changedAt, endedAt) >= QUIET_MS) return;
    await setTimeout(QUIET_MS / 2);
  }
}

/** The session and its subagents, by search: not every agent's hook names their transcripts. */
async function familyOf(pending: state.PendingUpload): Promise<SessionFile[]> {
  const { sessionId, root, transcript, endedAt } = pending;
  const territory = await territoryOf(root);
  const since = ((await startNotes.get(sessionId))?.at ?? endedAt) - DAY_MS;
  const recent = await discoverSessions(territory, { show() {}, warnings: [] }, { since });
  const family = recent.filter(({ id, rootId }) => id === sessionId || rootId === sessionId);
  if (family.length === 0 && transcript && existsSync(transcript)) {
    const fallback = { id: sessionId, cwd: root };
    const evidence = await readEvidence(transcript, { rootOf: territory.rootOf, fallback });
    const session = asTranscript(evidence, transcript);
    // A session that ends in another repository belongs to the one where it began.
    if (territory.roots.some((it) => session.checkout === shortHash(it)))
      family.push({ ...session, file: transcript });
  }
  return completed(family);
}
