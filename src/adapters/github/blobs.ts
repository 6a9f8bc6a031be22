import { LRUCache } from 'lru-cache';
import { MAX_INSTRUCTION_BYTES } from '../../core/harness/harness.ts';
import type { Repository } from './remote.ts';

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
