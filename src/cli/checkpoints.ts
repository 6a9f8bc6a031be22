import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { decode } from '../adapters/decode.ts';
import { gitSourceIn, ownRemotes } from '../adapters/local/checkpoints.ts';
import type { Feedback, SessionFile } from '../adapters/local/discovery.ts';
import type { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { plural } from '../core/base/text.ts';
import {
  type Checkpoint,
  CHECKPOINT_BRANCH,
  CHECKPOINT_REFS,
  ENTIRE_SETTINGS,
  listCheckpoints,
  MOST_CHECKPOINTS,
  newestFirst,
  separateRepositoryIn,
} from '../core/sessions/checkpoints.ts';
import { type Copy, readCheckpoint } from '../core/sessions/read-checkpoint.ts';
import { readSession } from '../core/sessions/read-session.ts';

const MOST_WARNINGS = 10;

/** For `run`, which fetches from GitHub the checkpoints that are not among these. */
export type Cloned = Map<Checkpoint, Copy[]>;

/** The sessions in a clone's checkpoints, on whatever machine and in whatever folder they ran. */
export async function checkpointSessions(
  repository: string,
  cache: TranscriptCache,
  { show, warnings }: Feedback,
  cloned?: Cloned,
): Promise<SessionFile[]> {
  // A folder inside a checkout is scanned as a repository of its own.
  if (!existsSync(join(repository, '.git'))) return [];
  const source = await gitSourceIn(repository);
  const faults: string[] = [];
  const warn = (fault: string): void => void faults.push(fault);
  const all = (await listCheckpoints(source, await source.refs(), warn)).sort(newestFirst);
  if (all.length === 0 && !cloned) warnings.push(...(await howToFetch(repository)));
  if (all.length > MOST_CHECKPOINTS)
    warnings.push(
      `Of ${plural(all.length, 'checkpoint')}, the newest ${MOST_CHECKPOINTS} are read.`,
    );

  const [sessions, largest] = [new Map<string, SessionFile>(), new Map<string, Copy>()];
  for (const [index, checkpoint] of all.slice(0, MOST_CHECKPOINTS).entries()) {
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
    if (faults.length === before) cloned?.set(checkpoint, copies);
  }
  warnings.push(...faults.slice(0, MOST_WARNINGS));
  if (faults.length > MOST_WARNINGS)
    warnings.push(`In all, ${faults.length} parts of checkpoints are left out.`);
  return [...sessions.values()];
}

export function entireSettingsOf(repository: string): Promise<string | undefined> {
  return readFile(join(repository, ENTIRE_SETTINGS), 'utf8').catch(() => undefined);
}

async function howToFetch(repository: string): Promise<string[]> {
  const settings = await entireSettingsOf(repository);
  if (settings === undefined) return [];
  const separate = separateRepositoryIn(settings);
  const from = separate ? `https://github.com/${separate}.git` : (await ownRemotes(repository))[0];
  // With a star, git does not mind that one of the two layouts is missing.
  const specs = [CHECKPOINT_REFS, `heads/${CHECKPOINT_BRANCH}`].map(
    (it) => `"refs/${it}*:refs/${it}*"`,
  );
  const command = `git fetch ${from} ${specs.join(' ')}`;
  return from
    ? [
        `This repository uses Entire, but this clone has no checkpoints. To fetch them:\n  ${command}`,
      ]
    : [];
}
