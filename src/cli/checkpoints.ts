import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { decode } from '../adapters/decode.ts';
import { withinReserve } from '../adapters/github/errors.ts';
import { gitSourceIn, ownRemotes } from '../adapters/local/checkpoints.ts';
import type { Feedback, SessionFile } from '../adapters/local/discovery.ts';
import type { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { plural } from '../core/base/text.ts';
import * as entire from '../core/sessions/checkpoints.ts';
import { type Copy, readCheckpoint } from '../core/sessions/read-checkpoint.ts';
import { readSession } from '../core/sessions/read-session.ts';

const { listCheckpoints, MOST_CHECKPOINTS } = entire;
const MOST_WARNINGS = 10;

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
  const held = await listCheckpoints(source, await source.refs(), warn);
  const all = published && held.length > 0 ? await alsoIn(published.onGitHub, held) : held;
  const newest = all.toSorted(entire.newestFirst).slice(0, MOST_CHECKPOINTS);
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

async function alsoIn(
  source: entire.GitSource,
  checkpoints: entire.Checkpoint[],
): Promise<typeof checkpoints> {
  const refs = await source.refs();
  const listed = await withinReserve(listCheckpoints(source, refs, () => {}, new Set(), Infinity));
  if (listed instanceof Date) return [];
  const hashes = new Set(listed.map(({ sha }) => sha));
  return checkpoints.filter(({ sha }) => hashes.has(sha));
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
