import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';

export const BRANCH = 'entire/checkpoints/v1';
const BASE_32 = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';

function ulid(at) {
  const time = (+at).toString(32).padStart(10, '0').split('');
  const digits = [...time.map((it) => parseInt(it, 32)), ...randomBytes(16)];
  return digits.map((it) => BASE_32[it % 32]).join('');
}

/** A checkpoint as Entire writes it, with a folder for each transcript. `files` adds or replaces some. */
export function checkpoint(transcripts, options = {}) {
  const { layout = 'refs', at = new Date(), touched = [], files = {} } = options;
  const id = layout === 'refs' ? ulid(at) : randomBytes(6).toString('hex');
  const own = transcripts.flatMap((transcript, n) => {
    const session_id = /"(?:sessionId|id)":"([^"]+)/.exec(transcript)?.[1] ?? `session-${id}`;
    const metadata = { checkpoint_id: id, session_id, created_at: at, files_touched: touched };
    return [
      [`${n}/metadata.json`, JSON.stringify(metadata)],
      [`${n}/full.jsonl`, transcript],
      [`${n}/prompt.txt`, 'The prompt'],
    ];
  });
  const root = JSON.stringify({ checkpoint_id: id });
  const all = Object.entries({ 'metadata.json': root, ...Object.fromEntries(own), ...files });
  const folder = layout === 'refs' ? '' : `${id.slice(0, 2)}/${id.slice(2)}/`;
  const ref =
    layout === 'refs' ? `refs/entire/checkpoints/${id.slice(-2)}/${id}` : `refs/heads/${BRANCH}`;
  const entries = all.map(([path, content]) => ({ path: folder + path, mode: '100644', content }));
  return { id, at, ref, entries, place: `${ref}:${folder}`, message: `Checkpoint: ${id}` };
}

/** Pushes checkpoints to a repository of the fake GitHub. */
export function pushCheckpoints(repo, checkpoints) {
  let tip = repo.branches.get(BRANCH);
  const onBranch = checkpoints.filter(({ ref }) => ref.endsWith(BRANCH));
  // The fake copies a whole tree for each commit, so these commits share the last one's.
  const tree = repo.putTree(
    onBranch.flatMap(({ entries }) => entries),
    repo.objects.get(tip)?.tree,
  );
  for (const { ref, entries, message, at } of checkpoints) {
    const commit = { message, date: at.toISOString() };
    if (!ref.endsWith(BRANCH))
      repo.refs.set(ref, repo.put({ ...commit, tree: repo.putTree(entries), parents: [] }));
    else
      repo.branches.set(BRANCH, (tip = repo.put({ ...commit, tree, parents: tip ? [tip] : [] })));
  }
  return checkpoints;
}

/** Commits checkpoints to a real git repository. */
export function commitCheckpoints(cwd, checkpoints) {
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const commits = checkpoints.flatMap(({ ref, entries, message, at }) => [
    `commit ${ref}\ncommitter Test <test@example.invalid> ${Math.floor(at / 1000)} +0000\n`,
    data(message),
    ...entries.map(({ path, content }) => `M 100644 inline ${path}\n${data(content)}`),
  ]);
  const env = { PATH: process.env.PATH };
  execFileSync('git', ['fast-import', '--quiet'], { cwd, env, input: commits.join('') });
  return checkpoints;
}
