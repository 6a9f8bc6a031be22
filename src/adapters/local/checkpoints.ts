import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { uniq } from 'es-toolkit';
import { InputError } from '../../core/base/input-error.ts';
import { CHECKPOINT_BRANCH, CHECKPOINT_REFS } from '../../core/sessions/checkpoints.ts';
import type { GitSource, TreeEntry } from '../../core/sessions/checkpoints.ts';
import { git, gitRows } from './git.ts';

// A partial clone would otherwise download each file that it lacks, one by one.
const ENV = { ...process.env, GIT_NO_LAZY_FETCH: '1' };
const LACKING = 'The clone does not have all of it.';
/** Metadata is smaller than this, and is read in one go. */
const SMALL_BYTES = 16 * 1024;

/** The remotes that are the repository itself. Any other may be a contributor's fork. */
export async function ownRemotes(folder: string): Promise<string[]> {
  const all: string[] = (await git(folder, 'remote'))?.match(/^\w[\w.-]*$/gm) ?? [];
  return all.length === 1 ? all : ['upstream', 'origin'].filter((it) => all.includes(it));
}

/** A clone's checkpoints. Listing thousands takes a handful of processes, and each transcript one. */
export async function gitSourceIn(cwd: string): Promise<GitSource> {
  const branches = ['heads', ...(await ownRemotes(cwd)).map((it) => `remotes/${it}`)];
  const places = [CHECKPOINT_REFS, ...branches.map((it) => `${it}/${CHECKPOINT_BRANCH}`)];
  const list = ['for-each-ref', ...places.map((it) => `refs/${it}`)];
  const rows = await gitRows(cwd, list, /^(\w+) \w+\t(.+)$/gm);
  const refs = rows.map(([sha = '', name = '']) => ({ name, sha }));
  const commits = uniq(refs.map(({ sha }) => sha));
  // Asking for one object that a partial clone lacks would end a whole batch.
  const objects = batch(cwd, 'rev-list --objects --no-walk --missing=print --stdin', commits);
  const missing = new Set(objects.toString().match(/(?<=^\?)\w+/gm));
  const trees = treesOf(cwd, commits, missing);
  const small = metadataIn(cwd, [...trees.values()].flat());

  return {
    refs: async () => refs,
    tree: async (sha) => trees.get(sha) ?? Promise.reject(new InputError(LACKING)),
    async *blob(sha) {
      const known = small.get(sha);
      if (known) return yield known;
      if (missing.has(sha)) throw new InputError(LACKING);
      const stdio: ['ignore', 'pipe', 'ignore'] = ['ignore', 'pipe', 'ignore'];
      const child = spawn('git', ['cat-file', 'blob', sha], { cwd, env: ENV, stdio });
      const closed = once(child, 'close');
      yield* child.stdout;
      if ((await closed)[0] !== 0) throw new InputError(LACKING);
    },
    async *log(sha) {
      const log = await gitRows(cwd, ['rev-list', '--format=%ct %s', sha, '--'], /^(\d+) (.*)$/gm);
      for (const [seconds, subject = ''] of log) yield { subject, at: Number(seconds) * 1000 };
    },
  };
}

/** Runs a command of git's that reads `lines`. */
function batch(cwd: string, command: string, lines: string[]): Buffer {
  const options = { cwd, env: ENV, input: `${lines.join('\n')}\n`, maxBuffer: 2 ** 30 };
  return (lines[0] && spawnSync('git', command.split(' '), options).stdout) || Buffer.alloc(0);
}

/** `ls-tree` takes one tree, but `diff-tree` compares any number with the empty one. */
function treesOf(cwd: string, commits: string[], missing: Set<string>): Map<string, TreeEntry[]> {
  const ask = (command: string, lines: string[]): string[] =>
    batch(cwd, command, lines).toString().split('\n');
  const names = commits.map((it) => `${it}^{tree}`);
  const roots = ask('cat-file --batch-check=%(objectname)', names);
  const [empty] = roots[0] ? ask('hash-object -t tree --stdin-paths', [devNull]) : [];
  const pairs = uniq(roots.filter((it) => /^\w+$/.test(it))).map((it) => `${empty} ${it}`);
  const byRoot = new Map<string | undefined, TreeEntry[]>();
  let entries: TreeEntry[] = [];
  for (const line of ask('diff-tree --stdin -r -t', pairs)) {
    const [, sha = '', path] = /^:\d+ \d+ \w+ (\w+) A\t(.+)$/.exec(line) ?? [];
    if (path) entries.push({ path, sha });
    else byRoot.set(line.split(' ')[1] ?? '', (entries = []));
  }
  const all = [...byRoot.values()].flat();
  const files = all.filter(({ path, sha }) => path.includes('.json') && !missing.has(sha));
  const hashes = files.map(({ sha }) => sha);
  const sizes = ask('cat-file --batch-check=%(objectsize)', hashes);
  for (const [index, file] of files.entries()) file.size = Number(sizes[index]) || undefined;
  const found = commits.map((commit, index) => [commit, byRoot.get(roots[index])] as const);
  return new Map(found.flatMap(([commit, tree]) => (tree ? [[commit, tree]] : [])));
}

/** The contents of the small metadata files, by their hashes. */
function metadataIn(cwd: string, entries: TreeEntry[]): Map<string, Buffer> {
  const metadata = entries.filter(({ path }) => path.endsWith('/metadata.json'));
  const files = metadata.filter(({ size }) => Number(size) < SMALL_BYTES);
  const hashes = files.map(({ sha }) => sha);
  const output = batch(cwd, 'cat-file --batch=%(objectname)', hashes);
  const contents = new Map<string, Buffer>();
  let end = -1;
  for (const { sha, size = 0 } of files) {
    // Each comes as its hash, a line break, its content and another line break.
    const start = end + sha.length + 2;
    contents.set(sha, output.subarray(start, (end = start + size)));
  }
  return contents;
}
