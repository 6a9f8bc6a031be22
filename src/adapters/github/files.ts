import { LRUCache } from 'lru-cache';
import { MAX_INSTRUCTION_BYTES, SETTINGS_PATHS } from '../../core/harness/harness.ts';
import { type ParsedSettings, parseRepositorySettings } from '../../core/harness/settings.ts';
import { unlessMissing } from './errors.ts';
import { askingOnce, type Remote, type Repository } from './remote.ts';

const BATCH = { fewest: 4, most: 100 };

export type Blob = { sha: string; size?: number };
type Texts = { repository: Record<string, { text?: string | null } | null> | null };

// A blob never changes, and every reconcile asks for the same ones.
const cache = new LRUCache<string, Buffer>({
  maxSize: 32 * 1024 * 1024,
  sizeCalculation: (it) => it.length + 100,
});

/** A blob's bytes. If it must be fetched, some are taken off `upcoming` and fetched with it. */
export async function blobOf(from: Repository, blob: Blob, upcoming: Blob[]): Promise<Buffer> {
  const { octokit, repo, id } = from;
  if (!cache.has(`${id} ${blob.sha}`)) {
    const lacking = upcoming
      .splice(0)
      .filter(({ sha, size = 0 }) => size <= MAX_INSTRUCTION_BYTES && !cache.has(`${id} ${sha}`));
    upcoming.push(...lacking.splice(BATCH.most));
    if (lacking.length >= BATCH.fewest) await fetchTogether(from, [blob, ...lacking]);
  }
  const known = cache.get(`${id} ${blob.sha}`);
  if (known) return known;
  const { data } = await octokit.rest.git.getBlob({ ...repo, file_sha: blob.sha });
  const bytes = Buffer.from(data.content, 'base64');
  cache.set(`${id} ${blob.sha}`, bytes);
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
      cache.set(`${id} ${sha}`, Buffer.from(text));
  }
}

/** Reads only the settings, for a job that needs no snapshot of the repository. */
export const settingsOf = askingOnce(
  async (remote) => (await settingsIn(remote)) ?? ownersSettings(remote),
);

/** The settings in the owner's `.github` repository, which must be public or have the App. */
export const ownersSettings = askingOnce(async ({ octokit, repo: { owner } }) => {
  const remote = { octokit, repo: { owner, repo: '.github' } };
  return (await settingsIn(remote, ` in ${owner}/.github`)) ?? parseRepositorySettings();
});

async function settingsIn(remote: Remote, where = ''): Promise<ParsedSettings | undefined> {
  for (const path of SETTINGS_PATHS) {
    const text = await readFile(remote, path);
    if (text !== undefined) return parseRepositorySettings(text, path + where);
  }
  return undefined;
}

export async function readFile(
  { octokit, repo }: Remote,
  path: string,
  ref?: string,
): Promise<string | undefined> {
  const data = (await unlessMissing(octokit.rest.repos.getContent({ ...repo, path, ref })))?.data;
  return data && 'content' in data ? Buffer.from(data.content, 'base64').toString() : undefined;
}
