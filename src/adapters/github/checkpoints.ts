import { InputError } from '../../core/base/input-error.ts';
import * as entire from '../../core/sessions/checkpoints.ts';
import type { GitSource, Ref, TreeEntry } from '../../core/sessions/checkpoints.ts';
import { hasStatus, sparing, unlessMissing } from './errors.ts';
import { chunksOf, streaming } from './fetch.ts';
import type { Remote } from './remote.ts';

const PAGE = 100;
const BRANCH = `heads/${entire.CHECKPOINT_BRANCH}`;

/** Only the repository's own refs are asked for. A fork's commits are under `refs/pull`. */
export function gitSourceOf({ octokit: { rest }, repo }: Remote): GitSource {
  async function refsUnder(ref: string): Promise<Ref[]> {
    // This listing has no pages.
    const response = await unlessMissing(rest.git.listMatchingRefs({ ...repo, ref }));
    return (response?.data ?? []).map((it) => ({ name: it.ref, sha: it.object.sha }));
  }

  async function tree(sha: string, above = ''): Promise<TreeEntry[]> {
    const list = (recursive?: string): ReturnType<typeof rest.git.getTree> =>
      rest.git.getTree({ ...repo, tree_sha: sha, recursive }).catch(explainMissing);
    const whole = sparing(await list('true'));
    const listed = whole.truncated ? sparing(await list()) : whole;
    const entries: TreeEntry[][] = [];
    for (const { path, type, sha: own, size } of listed.tree) {
      entries.push([{ path: above + path, sha: own, size }]);
      if (whole.truncated && type === 'tree') entries.push(await tree(own, `${above}${path}/`));
    }
    return entries.flat();
  }

  return {
    refs: async () => [...(await refsUnder(entire.CHECKPOINT_REFS)), ...(await refsUnder(BRANCH))],
    tree,
    async *blob(sha) {
      const raw = { ...repo, file_sha: sha, mediaType: { format: 'raw' }, request: streaming() };
      yield* chunksOf(sparing(await rest.git.getBlob(raw).catch(explainMissing)));
    },
    async *log(sha) {
      // Entire commits each checkpoint about twice.
      for (let page = 1; page <= (2 * entire.MOST_CHECKPOINTS) / PAGE; page++) {
        const request = { ...repo, sha, page, per_page: PAGE };
        const commits = sparing(await rest.repos.listCommits(request));
        for (const { commit } of commits)
          yield { subject: commit.message, at: Date.parse(commit.committer?.date ?? '') };
        if (commits.length < PAGE) return;
      }
    },
  };
}

function explainMissing(error: unknown): never {
  throw hasStatus(error, 404, 422) ? new InputError('GitHub does not have all of it.') : error;
}

/** For each repository, the separate one that holds its checkpoints. Names are in lower case. */
export type Pairs = Map<string, string>;

export function parsePairs(text = ''): Pairs {
  const pairs = text.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!pairs.every((pair) => /^[\w.-]+\/[\w.-]+=[\w.-]+\/[\w.-]+$/.test(pair)))
    throw new InputError(
      'CHECKPOINT_REPOSITORIES: must be pairs, as in "acme/shop=acme/shop-checkpoints".',
    );
  return new Map(pairs.map((pair) => pair.split('=') as [string, string]));
}

export function nameOf({ repo: { owner, repo } }: Remote): string {
  return `${owner}/${repo}`.toLowerCase();
}
