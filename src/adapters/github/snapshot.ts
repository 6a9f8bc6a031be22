import type { Probot } from 'probot';
import { type Harness, loadHarness, MAX_INSTRUCTION_BYTES } from '../../core/harness/harness.ts';
import { decodeUtf8 } from '../utf8.ts';
import type { InstalledRepository, Remote } from './app.ts';

const LINK_MODE = '120000';

/** A repository's default branch at one commit. */
export type Snapshot = Remote & {
  isPublic: boolean;
  branch: string;
  commit: string;
  tree: string;
  modes: Map<string, string>;
  harness: Harness;
};

export async function takeSnapshot(
  probot: Probot,
  repository: InstalledRepository,
): Promise<Snapshot> {
  const octokit = await probot.auth(Number(repository.installationId));
  const repo = { owner: repository.owner, repo: repository.name };
  const { git, repos } = octokit.rest;

  const { data: details } = await repos.get(repo);
  if (String(details.id) !== repository.id) {
    throw new Error(`${details.full_name} now names another repository than ${repository.id}.`);
  }
  const branch = details.default_branch;
  const commit = (await git.getRef({ ...repo, ref: `heads/${branch}` })).data.object.sha;
  const tree = (await git.getCommit({ ...repo, commit_sha: commit })).data.tree.sha;
  const blobs = await listBlobs({ octokit, repo }, tree);

  const harness = await loadHarness({
    entries: [...blobs.values()].map(({ path, mode }) => ({ path, isLink: mode === LINK_MODE })),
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

type Blob = { path: string; mode: string; sha: string; size?: number };

async function listBlobs({ octokit, repo }: Remote, sha: string): Promise<Map<string, Blob>> {
  const request = { ...repo, tree_sha: sha };
  const { data } = await octokit.rest.git.getTree({ ...request, recursive: 'true' });
  // A listing stops at 100,000 entries. Missing AGENTS.md would mean overwriting it with a new one.
  const top = data.truncated ? (await octokit.rest.git.getTree(request)).data.tree : [];
  const blobs = [...data.tree, ...top].filter(({ type }) => type === 'blob');
  return new Map(blobs.map((blob) => [blob.path, blob]));
}
