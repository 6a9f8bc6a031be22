import { uniqBy } from 'es-toolkit';
import { InputError } from '../base/input-error.ts';
import { parseJson } from '../base/json.ts';
import { recordIn, textIn } from './readers/reader.ts';

// Entire (entire.io) commits transcripts to git as checkpoints: all on one branch, or a ref for each.
export const CHECKPOINT_BRANCH = 'entire/checkpoints/v1';
export const CHECKPOINT_REFS = 'entire/checkpoints/';
export const ENTIRE_SETTINGS = '.entire/settings.json';
export const MOST_CHECKPOINTS = 2000;

const BASE_32 = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
/** Twelve hex digits, or a ULID, which starts with its time. */
const ID = `[\\da-f]{12}|[${BASE_32}]{26}`;
const OWN_REF = new RegExp(`^refs/${CHECKPOINT_REFS}\\w\\w/(${ID})$`);
const TRAILER = new RegExp(`^[ \\t]*Entire-Checkpoint: *(${ID})\\b`, 'gm');
/** On the branch, checkpoint `a3b2c4d5e6f7` is the folder `a3/b2c4d5e6f7`. */
const FOLDER = /^[\da-f]{2}\/[\da-f]{10}(?=\/|$)/;

export type Ref = { name: string; sha: string };
type Log = AsyncIterable<{ subject: string; at: number }>;
/** A folder has no size. */
export type TreeEntry = { path: string; sha: string; size?: number };

/** A clone, or a repository on GitHub. An object that it lacks is an `InputError`. */
export type GitSource = {
  /** The checkpoint branch, and the refs under `CHECKPOINT_REFS`. */
  refs: () => Promise<Ref[]>;
  /** All that is in a commit or a tree, at any depth. */
  tree: (sha: string) => Promise<TreeEntry[]>;
  blob: (sha: string) => AsyncIterable<Buffer>;
  /** A commit and those before it, newest first. */
  log: (sha: string) => Log;
};

export type Checkpoint = {
  id: string;
  /** Of its commit or its folder, so it changes whenever the checkpoint does. */
  sha: string;
  /** With a file's path after it, this is what `git show` takes. */
  place: string;
  at?: number;
  /** Present if listing the checkpoints has shown them already. */
  files?: TreeEntry[];
};

/** The checkpoints under some refs, but for the `known` hashes. Those on the branch are dated back to `since`. */
export async function listCheckpoints(
  source: GitSource,
  refs: Ref[],
  warn: (warning: string) => void,
  known = new Set<string>(),
  since = 0,
): Promise<Checkpoint[]> {
  const found: Checkpoint[][] = [];
  for (const { name, sha } of refs) {
    const id = OWN_REF.exec(name)?.[1];
    if (id && !known.has(sha)) found.push([{ id, sha, place: `${name}:`, at: timeIn(id) }]);
    if (!name.endsWith(`/${CHECKPOINT_BRANCH}`)) continue;
    const entries = await source.tree(sha).catch(leaveOut(name, warn));
    const fresh = foldersIn(entries ?? [], name).filter((it) => !known.has(it.sha));
    if (fresh.length > 0) await date(fresh, source.log(sha), since);
    found.push(fresh);
  }
  return uniqBy(found.flat(), ({ sha }) => sha);
}

/** A `catch` that turns damage into a warning. Any other error may pass, so it ends the reading. */
export function leaveOut(place: string, warn: (warning: string) => void) {
  return (error: unknown): undefined => {
    if (!(error instanceof InputError)) throw error;
    warn(`${place} is left out. ${error.message}`);
  };
}

export function newestFirst(a: Checkpoint, b: Checkpoint): number {
  return (b.at ?? 0) - (a.at ?? 0);
}

function foldersIn(entries: TreeEntry[], ref: string): Checkpoint[] {
  const folders = new Map<string, Checkpoint>();
  // Git lists a folder before what is in it.
  for (const { path, sha, size } of entries) {
    const folder = FOLDER.exec(path)?.[0] ?? '';
    if (path === folder)
      folders.set(path, { id: path.replace('/', ''), sha, place: `${ref}:${path}/`, files: [] });
    else folders.get(folder)?.files?.push({ path: path.slice(folder.length + 1), sha, size });
  }
  return [...folders.values()];
}

/** Entire names the checkpoint in the subject of each commit to the branch. */
async function date(checkpoints: Checkpoint[], log: Log, since: number): Promise<void> {
  const undated = new Map(checkpoints.map((it) => [it.id, it]));
  for await (const { subject, at } of log) {
    const named = undated.get(/\b[\da-f]{12}\b/.exec(subject)?.[0] ?? '');
    for (const checkpoint of at < since ? undated.values() : named ? [named] : []) {
      checkpoint.at = at;
      undated.delete(checkpoint.id);
    }
    if (undated.size === 0) return;
  }
}

function timeIn(id: string): number | undefined {
  if (id.length < 26) return undefined;
  const digits = id.slice(0, 10).split('');
  return digits.reduce((time, digit) => time * 32 + BASE_32.indexOf(digit), 0);
}

/** The checkpoints in a commit's trailers. A squash merge has several. */
export function checkpointsNamedIn(message = ''): string[] {
  return [...message.matchAll(TRAILER)].flatMap(([, id]) => id ?? []);
}

/** The `owner/name` that Entire's settings send checkpoints to. Anyone who can push can change it. */
export function separateRepositoryIn(entireSettings = ''): string | undefined {
  const { checkpoint_remote } = recordIn(recordIn(parseJson(entireSettings)).strategy_options);
  const repo = textIn(recordIn(checkpoint_remote).repo) ?? '';
  return /^\w[\w.-]{0,99}\/[\w.-]{1,100}$/.test(repo) ? repo.toLowerCase() : undefined;
}
