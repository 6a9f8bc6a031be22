import type { Probot } from 'probot';
import { z } from 'zod';
import {
  type Harness,
  loadHarness,
  MAX_INSTRUCTION_BYTES,
  type Version,
} from '../../core/harness/harness.ts';
import { guardSource } from '../guard-source.ts';
import { decodeUtf8 } from '../utf8.ts';
import { type InstalledRepository, type Remote, unlessMissing } from './app.ts';

const LINK_MODE = '120000';

const detailsSchema = z.object({
  name: z.string(),
  owner: z.object({ login: z.string() }),
  private: z.boolean(),
  archived: z.boolean().optional(),
  default_branch: z.string(),
});

/** A repository's default branch at one commit. */
export type Snapshot = Remote & {
  isPublic: boolean;
  branch: string;
  commit: string;
  tree: string;
  modes: Map<string, string>;
  harness: Harness;
};

/** Nothing if the repository is gone, archived or empty, or the App has been removed from it. */
export async function takeSnapshot(
  probot: Probot,
  repository: InstalledRepository,
): Promise<Snapshot | undefined> {
  const octokit = await probot.auth(Number(repository.installationId));
  // By id, because the name may have changed, and may now be another repository's.
  const found = await unlessMissing(
    octokit.request('GET /repositories/{id}', { id: repository.id }),
  );
  const details = found && detailsSchema.parse(found.data);
  if (!details || details.archived) return undefined;
  const repo = { owner: details.owner.login, repo: details.name };
  const { git } = octokit.rest;

  const branch = details.default_branch;
  const commit = (await unlessMissing(git.getRef({ ...repo, ref: `heads/${branch}` })))?.data.object
    .sha;
  if (!commit) return undefined;
  const tree = (await git.getCommit({ ...repo, commit_sha: commit })).data.tree.sha;
  const blobs = await listBlobs({ octokit, repo }, tree);

  const harness = await loadHarness({
    entries: [...blobs.values()].map(({ path, mode }) => ({ path, isLink: mode === LINK_MODE })),
    guard: await guardSource(),
    versionsOf: (path) => versionsOf({ octokit, repo }, commit, path),
    async read(path) {
      const blob = blobs.get(path);
      if (!blob || (blob.size ?? 0) > MAX_INSTRUCTION_BYTES) return undefined;
      const { data } = await git.getBlob({ ...repo, file_sha: blob.sha });
      return decodeUtf8(Buffer.from(data.content, 'base64'));
    },
  });
  const modes = new Map([...blobs].map(([path, { mode }]) => [path, mode]));
  return { octokit, repo, isPublic: !details.private, branch, commit, tree, modes, harness };
}

/** A line that is older than these hundred commits is dated to the oldest of them, which is safe. */
async function versionsOf(
  { octokit, repo }: Remote,
  sha: string,
  path: string,
): Promise<Version[]> {
  const { repos } = octokit.rest;
  const { data: commits } = await repos.listCommits({ ...repo, sha, path, per_page: 100 });
  return commits.map(({ sha: ref, commit }) => ({
    at: commit.committer?.date ?? '',
    async read() {
      const data = (await unlessMissing(repos.getContent({ ...repo, path, ref })))?.data;
      return data && 'content' in data ? Buffer.from(data.content, 'base64').toString() : undefined;
    },
  }));
}

type Blob = { path: string; mode: string; sha: string; size?: number };

async function listBlobs({ octokit, repo }: Remote, sha: string): Promise<Map<string, Blob>> {
  const request = { ...repo, tree_sha: sha };
  const { data } = await octokit.rest.git.getTree({ ...request, recursive: 'true' });
  // A listing stops at 100,000 entries. Missing AGENTS.md would mean overwriting it with a new one.
  const top = data.truncated ? (await octokit.rest.git.getTree(request)).data.tree : [];
  const blobs = [...data.tree, ...top].filter(({ type }) => type === 'blob');
  return new Map(blobs.map((blob) => [blob.path, blob]));
}
