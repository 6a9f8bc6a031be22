import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { uniq } from 'es-toolkit';
import { InputError } from '../../core/base/input-error.ts';
import {
  CHECKPOINT_BRANCH,
  CHECKPOINT_REFS,
  type GitSource,
  type TreeEntry,
} from '../../core/sessions/checkpoints.ts';
import { git } from './git.ts';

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
export async function gitSourceIn(folder: string): Promise<GitSource> {
  const batch = (args: string[], lines: string[]): Buffer => {
    const input = lines.map((line) => `${line}\n`).join('');
    const options = { cwd: folder, env: ENV, input, maxBuffer: 2 ** 30 };
    return (lines.length > 0 && spawnSync('git', args, options).stdout) || Buffer.alloc(0);
  };
  const branches = ['heads', ...(await ownRemotes(folder)).map((it) => `remotes/${it}`)];
  const listed = await git(
    folder,
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    `refs/${CHECKPOINT_REFS}`,
    ...branches.map((it) => `refs/${it}/${CHECKPOINT_BRANCH}`),
  );
  const refs = [...(listed ?? '').matchAll(/^(\S+) (\w+)$/gm)].map(([, name = '', sha = '']) => ({
    name,
    sha,
  }));
  const commits = uniq(refs.map(({ sha }) => sha));
  // Asking for one object that a partial clone lacks would end a whole batch.
  const objects = batch(
    ['rev-list', '--objects', '--no-walk', '--missing=print', '--stdin'],
    commits,
  );
  const missing = new Set(objects.toString().match(/(?<=^\?)\w+/gm));
  const trees = treesOf(batch, commits, missing);
  const metadata = [...trees.values()]
    .flat()
    .filter(({ path, size = Infinity }) => path.endsWith('/metadata.json') && size < SMALL_BYTES);
  const small = contentsOf(batch, metadata);

  return {
    refs: async () => refs,
    tree: async (sha) => trees.get(sha) ?? Promise.reject(new InputError(LACKING)),
    async *blob(sha) {
      const known = small.get(sha);
      if (known) return yield known;
      if (missing.has(sha)) throw new InputError(LACKING);
      const child = spawn('git', ['cat-file', 'blob', sha], {
        cwd: folder,
        env: ENV,
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      const closed = once(child, 'close');
      yield* child.stdout;
      if ((await closed)[0] !== 0) throw new InputError(LACKING);
    },
    async *log(sha) {
      const log = (await git(folder, 'rev-list', '--format=%ct %s', sha, '--')) ?? '';
      for (const [, seconds, subject = ''] of log.matchAll(/^(\d+) (.*)$/gm))
        yield { subject, at: Number(seconds) * 1000 };
    },
  };
}

type Batch = (args: string[], lines: string[]) => Buffer;

/** `ls-tree` takes one tree, but `diff-tree` compares any number with the empty one. */
function treesOf(batch: Batch, commits: string[], missing: Set<string>): Map<string, TreeEntry[]> {
  const text = (args: string[], lines: string[]): string => batch(args, lines).toString();
  const check = (format: string, names: string[]): string[] =>
    text(['cat-file', `--batch-check=%(${format})`], names).split('\n');
  const roots = check(
    'objectname',
    commits.map((it) => `${it}^{tree}`),
  );
  const empty = roots[0] && text(['hash-object', '-t', 'tree', '--stdin-paths'], [devNull]).trim();
  const pairs = uniq(roots.filter((it) => /^\w+$/.test(it))).map((it) => `${empty} ${it}`);
  const byRoot = new Map<string, TreeEntry[]>();
  let entries: TreeEntry[] = [];
  for (const line of text(['diff-tree', '--stdin', '-r', '-t'], pairs).split('\n')) {
    const [, sha = '', path] = /^:\d+ \d+ \w+ (\w+) A\t(.+)$/.exec(line) ?? [];
    if (path) entries.push({ path, sha });
    else byRoot.set(line.split(' ')[1] ?? '', (entries = []));
  }
  const files = [...byRoot.values()]
    .flat()
    .filter(({ path, sha }) => path.includes('.json') && !missing.has(sha));
  const sizes = check(
    'objectsize',
    files.map(({ sha }) => sha),
  );
  for (const [index, file] of files.entries()) file.size = Number(sizes[index]) || undefined;
  return new Map(
    commits.flatMap((commit, index) => {
      const tree = byRoot.get(roots[index] ?? '');
      return tree ? [[commit, tree]] : [];
    }),
  );
}

function contentsOf(batch: Batch, files: TreeEntry[]): Map<string, Buffer> {
  const output = batch(
    ['cat-file', '--batch=%(objectname)'],
    files.map(({ sha }) => sha),
  );
  let end = -1;
  return new Map(
    files.map(({ sha, size = 0 }) => {
      // Each comes as its hash, a line break, its content and another line break.
      const start = end + sha.length + 2;
      return [sha, output.subarray(start, (end = start + size))];
    }),
  );
}
