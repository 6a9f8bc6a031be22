import { posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { remembering } from '../../core/base/lists.ts';
import type { Reader } from '../../core/door.ts';
import type { Contains } from '../../core/effect/standing.ts';
import type { Harness, Move, Version } from '../../core/harness/harness.ts';
import { MAX_INSTRUCTION_BYTES, SETTINGS_PATHS } from '../../core/harness/harness.ts';
import { loadHarness } from '../../core/harness/load-harness.ts';
import { type ParsedSettings, parseRepositorySettings } from '../../core/harness/settings.ts';
import { harnessText } from '../harness-text.ts';
import { guardSource } from '../package-files.ts';
import { unlessMissing } from './errors.ts';
import { askingOnce, compare, type Remote, type Repository } from './remote.ts';

const BLOBS_AT_ONCE = { fewest: 4, most: 100 };
const LINK_MODE = '120000';
/** The folders that hold settings, hooks and instructions, down to a skill's own folder. */
const HARNESS_FOLDER =
  /^\.(?:claude|agents|codex|cursor|gemini|opencode|github|harnessmith|husky|githooks)(?:\/[^/]+){0,2}$/;

type Blob = { sha: string; size?: number };
type Texts = { repository: Record<string, { text?: string | null } | null> | null };
type Entry = Blob & { path: string; mode: string; type: string };

// Commits and blobs never change, and every reconcile asks about the same ones.
const moves = new LRUCache<string, Move[]>({ max: 2000 });
const ancestry = new LRUCache<string, boolean>({ max: 50_000 });
const contents = new LRUCache<string, Buffer>({
  maxSize: 32 * 1024 * 1024,
  sizeCalculation: (it) => it.length + 100,
});

/** A repository at one commit. */
export type Snapshot = Repository & {
  commit: string;
  tree: string;
  modes: Map<string, string>;
  harness: Harness;
};

/** A snapshot of the default branch. Undefined if the repository is empty. */
export async function takeSnapshot(repository: Repository): Promise<Snapshot | undefined> {
  const commit = await headOf(repository, repository.defaultBranch);
  return commit ? snapshotAt(repository, commit) : undefined;
}

export async function headOf(remote: Remote, branch: string): Promise<string | undefined> {
  const found = remote.octokit.rest.git.getRef({ ...remote.repo, ref: `heads/${branch}` });
  return (await unlessMissing(found))?.data.object.sha;
}

export const snapshotAt = askingOnce(async (repository: Repository, commit: string) => {
  const [{ git }, { repo }] = [repository.octokit.rest, repository];
  const tree = (await git.getCommit({ ...repo, commit_sha: commit })).data.tree.sha;
  const { data } = await git.getTree({ ...repo, tree_sha: tree, recursive: 'true' });
  const files = new Map<string, Entry>();
  const add = (entries: Entry[]): void => {
    for (const it of entries) if (it.type === 'blob') files.set(it.path, it);
  };
  add(data.tree);
  const list = folderLister(repository, tree);
  // A listing stops at 100,000 entries, and a file that it lacks must not be taken for absent.
  const folders = data.truncated ? ['.'] : [];
  for (const folder of folders) {
    const entries = await list(folder);
    add(entries);
    for (const { type, path } of entries)
      if (type === 'tree' && HARNESS_FOLDER.test(path)) folders.push(path);
  }

  const upcoming: Blob[] = [];
  const harness = await loadHarness({
    entries: [...files.values()].map(({ path, mode }) => ({ path, isLink: mode === LINK_MODE })),
    isTreePartial: data.truncated,
    guard: await guardSource(),
    versionsOf: (path) => versionsOf(repository, commit, path),
    movesOf: (path) => movesOf(repository, commit, path),
    inheritSettings: () => ownersSettings(repository),
    async find(path) {
      if (data.truncated && !/^(?:\.\.)?\//.test(path)) add(await list(posix.dirname(path)));
      const file = files.get(path);
      return file && { isLink: file.mode === LINK_MODE };
    },
    willRead: (paths) => upcoming.push(...paths.flatMap((it) => files.get(it) ?? [])),
    async read(path) {
      const file = files.get(path);
      return file && harnessText(file.size ?? 0, () => blobOf(repository, file, upcoming));
    },
  });
  const { settings } = harness;
  const redact = [...settings.redact, ...(repository.checkoutWords ?? [])];
  harness.settings = { ...settings, redact, dryRun: repository.isDryRun || settings.dryRun };
  const modes = new Map([...files].map(([path, { mode }]) => [path, mode]));
  return { ...repository, commit, tree, modes, harness };
});

/** `paired` is the rule of a separate checkpoint repository. The stricter of the two applies. */
export function readerOf({ isPublic, harness }: Snapshot, paired?: string | null): Reader {
  const rules = [harness.settings.quoting, paired ?? 'all'];
  const mayQuote = rules.every((it) => (it === 'auto' ? !isPublic : it === 'all'));
  return mayQuote && !harness.settingsFault ? 'private' : 'public';
}

export function ancestryIn(repository: Repository): Contains {
  return async (commit, ancestor) => {
    // The commit comes from a transcript, so it may be any text.
    if (!/^[\da-f]{7,64}$/.test(commit)) return undefined;
    const key = `${repository.id} ${ancestor} ${commit}`;
    if (ancestry.has(key)) return ancestry.get(key);
    const status = (await compare(repository, ancestor, commit))?.status;
    if (status) ancestry.set(key, status === 'ahead' || status === 'identical');
    return ancestry.get(key);
  };
}

/** A file's last hundred versions. An older line gets the oldest one's date, which is safe. */
async function versionsOf(repository: Repository, sha: string, path: string): Promise<Version[]> {
  const { octokit, repo } = repository;
  const { data } = await octokit.rest.repos.listCommits({ ...repo, sha, path, per_page: 100 });
  return data.map(({ sha: ref, commit }) => ({
    at: commit.committer?.date ?? '',
    read: () => fileIn(repository, path, ref),
  }));
}

/** Lists one folder at a time, each once. A folder that is not there is empty. */
function folderLister({ octokit, repo }: Remote, root: string): (path: string) => Promise<Entry[]> {
  const list = remembering(async (folder: string): Promise<Entry[]> => {
    const siblings = folder === '.' ? [] : await list(posix.dirname(folder));
    const sha =
      folder === '.' ? root : siblings.find((it) => it.path === folder && it.type === 'tree')?.sha;
    if (!sha) return [];
    const { data } = await octokit.rest.git.getTree({ ...repo, tree_sha: sha });
    if (data.truncated) throw new Error(`GitHub does not list all of the folder ${folder}.`);
    return data.tree.map((it) => ({ ...it, path: posix.join(folder, it.path) }));
  });
  return list;
}

async function movesOf(repository: Repository, sha: string, path: string): Promise<Move[]> {
  const { octokit, repo, id } = repository;
  const key = `${id} ${sha} ${path}`;
  const known = moves.get(key);
  if (known) return known;
  const [last] = (await octokit.rest.repos.listCommits({ ...repo, sha, path, per_page: 1 })).data;
  const files = last && (await octokit.rest.repos.getCommit({ ...repo, ref: last.sha })).data.files;
  const found = (files ?? []).flatMap(({ previous_filename: from, filename: to }) =>
    from ? { from, to } : [],
  );
  moves.set(key, found);
  return found;
}

/** A blob's bytes. If it must be fetched, some are taken off `upcoming` and fetched with it. */
export async function blobOf(from: Repository, blob: Blob, upcoming: Blob[]): Promise<Buffer> {
  const { octokit, repo, id } = from;
  if (!contents.has(`${id} ${blob.sha}`)) {
    const isLacking = ({ sha, size = 0 }: Blob): boolean =>
      size <= MAX_INSTRUCTION_BYTES && !contents.has(`${id} ${sha}`);
    const lacking = upcoming.splice(0).filter(isLacking);
    upcoming.push(...lacking.splice(BLOBS_AT_ONCE.most));
    if (lacking.length >= BLOBS_AT_ONCE.fewest) await fetchTogether(from, [blob, ...lacking]);
  }
  const known = contents.get(`${id} ${blob.sha}`);
  if (known) return known;
  const { data } = await octokit.rest.git.getBlob({ ...repo, file_sha: blob.sha });
  const bytes = Buffer.from(data.content, 'base64');
  contents.set(`${id} ${blob.sha}`, bytes);
  return bytes;
}

/** Whatever this fails to bring is fetched singly, which also reports any fault. */
async function fetchTogether({ octokit, repo, id }: Repository, blobs: Blob[]): Promise<void> {
  const fields = blobs.map(({ sha }, n) => `b${n}: object(oid: "${sha}") { ... on Blob { text } }`);
  const query = `query ($owner: String!, $repo: String!) {
    repository(owner: $owner, name: $repo) { ${fields.join(' ')} }
  }`;
  const found = await octokit.graphql<Texts>(query, { ...repo }).catch(() => undefined);
  for (const [n, { sha, size }] of blobs.entries()) {
    const text = found?.repository?.[`b${n}`]?.text;
    // GraphQL may cut a text short, and converts one that is not UTF-8.
    if (typeof text === 'string' && Buffer.byteLength(text) === size && !text.includes('\uFFFD'))
      contents.set(`${id} ${sha}`, Buffer.from(text));
  }
}

/** Reads only the settings, for a job that needs no snapshot of the repository. */
export const settingsOf = askingOnce(
  async (remote) => (await settingsIn(remote)) ?? ownersSettings(remote),
);

/** The settings in the owner's `.github` repository, which must be public or have the App. */
const ownersSettings = askingOnce(async ({ octokit, repo: { owner } }) => {
  const remote = { octokit, repo: { owner, repo: '.github' } };
  return (await settingsIn(remote, ` in ${owner}/.github`)) ?? parseRepositorySettings();
});

async function settingsIn(remote: Remote, where = ''): Promise<ParsedSettings | undefined> {
  for (const path of SETTINGS_PATHS) {
    const text = await fileIn(remote, path);
    if (text !== undefined) return parseRepositorySettings(text, path + where);
  }
  return undefined;
}

export async function fileIn(at: Remote, path: string, ref?: string): Promise<string | undefined> {
  const found = at.octokit.rest.repos.getContent({ ...at.repo, path, ref });
  const data = (await unlessMissing(found))?.data;
  return data && 'content' in data ? Buffer.from(data.content, 'base64').toString() : undefined;
}
