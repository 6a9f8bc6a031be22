import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { discoverSessions, type SessionFile } from '../adapters/local/discovery.ts';
import { chosenTarget, DoubtfulTarget } from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import * as state from '../adapters/local/state.ts';
import { territoryOf } from '../adapters/local/territory.ts';
import { readTranscript } from '../adapters/local/transcripts.ts';
import { firstOpenTarget, ServerError, uploadSession } from '../adapters/server-client.ts';
import { shortHash } from '../core/base/text.ts';
import { DAY_MS } from '../core/base/time.ts';
import { withholding } from './privacy.ts';
import { completed } from './sessions.ts';

const { LAST_UPLOAD, LOGIN, lastUploads, logins, outbox, outboxFaults, startNotes } = state;
/** The waits before each attempt. After the last attempt, the next session's hook tries again. */
const WAITS_SECONDS = [0, 5, 60, 600];
// Copilot writes its last reply after the end hook has returned.
const QUIET_MS = 1500;

/** A session that was quit at once leaves none. */
class NoTranscript extends Error {}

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
    if (key === keys[0])
      await lastUploads.put(LAST_UPLOAD, { at: new Date().toISOString(), error: error?.message });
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
  const recent = await discoverSessions(territory, { show() {}, warnings: [] }, since);
  const family = recent.filter(({ id, rootId }) => id === sessionId || rootId === sessionId);
  if (family.length === 0 && transcript && existsSync(transcript)) {
    const fallback = { id: sessionId, cwd: root };
    const session = await readTranscript(transcript, { rootOf: territory.rootOf, fallback });
    // A session that ends in another repository belongs to the one where it began.
    if (territory.roots.some((it) => session.checkout === shortHash(it)))
      family.push({ ...session, file: transcript });
  }
  return completed(family);
}
