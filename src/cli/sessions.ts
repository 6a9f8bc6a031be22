import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { noop, uniq, uniqBy } from 'es-toolkit';
import { decode } from '../adapters/decode.ts';
import { withinReserve } from '../adapters/github/errors.ts';
import { gitSourceIn, ownRemotes } from '../adapters/local/checkpoints.ts';
import { discoverSessions, type Feedback, type SessionFile } from '../adapters/local/discovery.ts';
import { territoryOf } from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import { startNotes } from '../adapters/local/state.ts';
import { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { asTranscript, transcriptsIn } from '../adapters/local/transcripts.ts';
import { InputError } from '../core/base/input-error.ts';
import { remembering } from '../core/base/lists.ts';
import { clip, plural, shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { parseRepositorySettings } from '../core/harness/settings.ts';
import * as entire from '../core/sessions/checkpoints.ts';
import { doubtAbout } from '../core/sessions/doubts.ts';
import { type Copy, readCheckpoint } from '../core/sessions/read-checkpoint.ts';
import { readSession } from '../core/sessions/read-session.ts';
import { redact } from '../core/sessions/redact.ts';
import { sizeOf } from '../core/sessions/session.ts';
import { hiderOf } from '../core/sessions/withhold.ts';

/** A file's session, or none if it is a CI log. */
type Read = (file: string) => Promise<SessionFile[]>;

type Extras = {
  /** Is filled with the CI logs among the files. Without it, a CI log is refused. */
  ciRuns?: CiRun[];
  /** Also search the clone's checkpoints, which hold other people's sessions too. */
  checkpoints?: boolean | Published;
};

const MOST_WARNINGS = 10;
const SESSION_ID = /^(?:codex:\/\/threads\/)?([\w-]{4,})(?:[/?#].*)?$/;

/**
 * The sessions that the arguments name: files, folders, `-`, ids or prefixes, and Codex links.
 * With no argument, all of the repository's that the agents have kept.
 */
export async function gatherSessions(
  args: string[],
  repository: string,
  feedback: Feedback,
  { ciRuns, checkpoints }: Extras = {},
): Promise<SessionFile[]> {
  const territory = await territoryOf(repository);
  const file = await settingsFileOf(repository);
  const { settings, settingsFault } = parseRepositorySettings(file?.text);
  // The words go as each transcript is read, because any command may show it to a model.
  const words = file?.fault || settingsFault ? undefined : settings.redact;
  const cache = new TranscriptCache(territory, words);
  const ids = args.filter(idPrefixIn);
  const needsSearch = args.length === 0 || ids.length > 0;
  const paths = args.filter((arg) => !ids.includes(arg));
  const read: Read = async (file) => {
    const evidence = await cache.read(file, { rootOf: territory.rootOf });
    if (evidence.format !== 'ci-log' || !ciRuns)
      return [Object.assign(asTranscript(evidence, file), { file })];
    ciRuns.push(savedRun(evidence, file));
    return [];
  };
  let sessions: SessionFile[];
  try {
    const local = needsSearch ? await discoverSessions(territory, feedback, { cache }) : [];
    if (needsSearch && checkpoints && settings.checkpoints.read) {
      const published = checkpoints === true ? undefined : checkpoints;
      local.push(...(await checkpointSessions(repository, cache, feedback, published)));
    }
    sessions = args.length === 0 ? local : ids.flatMap((id) => withId(id, local));
    for (const [index, path] of paths.entries()) {
      feedback.show(`Reading transcript ${index + 1} of ${paths.length}`);
      sessions.push(...(await readPath(path, read, feedback)));
    }
  } finally {
    cache.prune();
  }
  for (const session of sessions) {
    const doubt = doubtAbout(session);
    if (doubt) feedback.warnings.push(`${session.file}: ${doubt}.`);
  }
  return completed(sessions, cache.words);
}

/** A saved log counts as an agent's change. Logs that fetched the same thing are one change. */
function savedRun(log: CiLog, file: string): CiRun {
  const unknown = { isDefaultBranch: false, isFork: false, workflow: '', at: '' };
  const [sha, failures] = [shortHash(log.checkout ?? file, 40), [{ ...log, job: file }]];
  return { ...unknown, key: file, sha, branch: file, hasPassed: false, agent: 'text', failures };
}

/** Keeps each session's longest copy, and fills in its commit and branch from the start hook. */
export async function completed(all: SessionFile[], words: string[] = []): Promise<SessionFile[]> {
  const size = remembering(sizeOf);
  const bySize = all.toSorted((a, b) => size(b) - size(a));
  const longest = uniqBy(bySize, ({ id }) => id);
  const noted = new Set(await startNotes.keys());
  for (const session of longest.filter(({ rootId }) => noted.has(rootId))) {
    const note = await startNotes.get(session.rootId);
    session.commit ??= note?.commit;
    session.branch ??= note?.branch && hiderOf(words)(redact(note.branch));
  }
  return longest;
}

/** The start of a session's id, if that is what an argument gives. */
export function idPrefixIn(arg: string): string | undefined {
  const isPath = existsSync(arg) || (!arg.startsWith('codex:') && arg.includes('/'));
  return isPath ? undefined : SESSION_ID.exec(arg)?.[1];
}

/** The session, and its subagents and forks. */
function withId(arg: string, local: SessionFile[]): SessionFile[] {
  const prefix = idPrefixIn(arg) ?? arg;
  const matching = local.filter(({ id }) => id.startsWith(prefix));
  const ids = uniq(matching.map(({ id }) => id.split('/')[0] ?? id));
  const id = ids.includes(prefix) ? prefix : ids[0];
  const unknown = `${arg}: There is no such file, and no session of this repository has that id.`;
  if (!id) throw new InputError(unknown);
  if (id !== prefix && ids.length > 1)
    throw new InputError(`${arg} fits several sessions: ${clip(ids.join(', '), 300)}`);
  return local.filter((session) => session.id === id || session.rootId === id);
}

async function readPath(path: string, read: Read, feedback: Feedback): Promise<SessionFile[]> {
  const files = path === '-' ? undefined : await transcriptsIn(path);
  if (!files) return read(path);

  const sessions: SessionFile[] = [];
  const faults: string[] = [];
  for (const [index, file] of files.entries()) {
    feedback.show(`Reading transcript ${index + 1} of ${files.length}`);
    try {
      const found = await read(file);
      // A folder may hold other things, such as a README.
      if (found.some((it) => it.format === 'text' && doubtAbout(it)))
        faults.push(`${file}: It shows no prompts or commands, and is left out.`);
      else sessions.push(...found);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
    }
  }
  const none = [`There are no transcripts in ${path}.`, ...faults.slice(0, 5)];
  if (faults.length === files.length) throw new InputError(none.join('\n'));
  feedback.warnings.push(...faults);
  return sessions;
}

/**
 * For `run`, which reads only the checkpoints that its repository has on GitHub too. The others may
 * have come from a private repository, or have been kept back: git does not record which.
 */
export type Published = {
  onGitHub: entire.GitSource;
  /** Is filled with those that were read, and need not be fetched. */
  cloned: Map<entire.Checkpoint, Copy[]>;
};

/** The sessions in a clone's checkpoints, on whatever machine and in whatever folder they ran. */
export async function checkpointSessions(
  repository: string,
  cache: TranscriptCache,
  { show, warnings }: Feedback,
  published?: Published,
): Promise<SessionFile[]> {
  // A folder inside a checkout is scanned as a repository of its own.
  if (!existsSync(join(repository, '.git'))) return [];
  const source = await gitSourceIn(repository);
  const faults: string[] = [];
  const warn = (fault: string): void => void faults.push(fault);
  const held = await entire.listCheckpoints(source, await source.refs(), warn);
  const onGitHub = published && held.length > 0 && (await hashesIn(published.onGitHub));
  const all = onGitHub ? held.filter(({ sha }) => onGitHub.has(sha)) : held;
  const newest = all.toSorted(entire.newestFirst).slice(0, entire.MOST_CHECKPOINTS);
  if (all.length === 0 && !published) warnings.push(...(await howToFetch(repository)));
  if (all.length > newest.length)
    warnings.push(`Of ${plural(all.length, 'checkpoint')}, the newest ${newest.length} are read.`);

  const [sessions, largest] = [new Map<string, SessionFile>(), new Map<string, Copy>()];
  for (const [index, checkpoint] of newest.entries()) {
    show(`Reading checkpoint ${index + 1} of ${all.length}`);
    const before = faults.length;
    const copies = await readCheckpoint(checkpoint, {
      source,
      largest,
      read: (bytes, hints, blobs) =>
        cache.readOnce([blobs, hints], () => readSession(decode(bytes), hints)),
      keep: (session, file) => sessions.set(session.id, Object.assign(session, { file })),
      warn,
    });
    // GitHub may have what the clone lacks.
    if (faults.length === before) published?.cloned.set(checkpoint, copies);
  }
  warnings.push(...faults.slice(0, MOST_WARNINGS));
  if (faults.length > MOST_WARNINGS)
    warnings.push(`In all, ${faults.length} parts of checkpoints are left out.`);
  return [...sessions.values()];
}

/** The hashes of the checkpoints that a repository has. None if the rate limit is too low to ask. */
async function hashesIn(source: entire.GitSource): Promise<Set<string>> {
  const listing = entire.listCheckpoints(source, await source.refs(), noop, new Set(), Infinity);
  const listed = await withinReserve(listing);
  return new Set(listed instanceof Date ? [] : listed.map(({ sha }) => sha));
}

async function howToFetch(repository: string): Promise<string[]> {
  const path = join(repository, entire.ENTIRE_SETTINGS);
  const settings = await readFile(path, 'utf8').catch(() => undefined);
  if (settings === undefined) return [];
  const separate = entire.separateRepositoryIn(settings);
  const from = separate ? `https://github.com/${separate}.git` : (await ownRemotes(repository))[0];
  const layouts = [entire.CHECKPOINT_REFS, `heads/${entire.CHECKPOINT_BRANCH}`];
  // With a star, git does not mind that one of the two layouts is missing.
  const specs = layouts.map((it) => `"refs/${it}*:refs/${it}*"`).join(' ');
  const lack = 'This repository uses Entire, but this clone has no checkpoints.';
  return from ? [`${lack} To fetch them:\n  git fetch ${from} ${specs}`] : [];
}
