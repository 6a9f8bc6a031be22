import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { inject, onTestFinished, vi } from 'vitest';
import which from 'which';
import { embedded } from './storage.ts';
import { MAIN, runWarm } from './warm-command.ts';

/** A folder that lasts for one test. A file is its content, or `{ link: target }`. */
export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'harnessmith-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, file] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    if (typeof file.link === 'string') symlinkSync(file.link, join(folder, name));
    else writeFileSync(join(folder, name), file);
  }
  return folder;
}

/** The project as a runner gets it: nothing is installed or built. */
export function unbuiltCopy() {
  const folder = folderWith();
  const files = 'src prompts action.sh bundle.js tsconfig.json package.json package-lock.json';
  for (const path of files.split(' ')) cpSync(path, join(folder, path), { recursive: true });
  return folder;
}

export const hasGit = !spawnSync('git', ['--version']).error;

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  const env = { PATH: process.env.PATH };
  return execFileSync('git', [...identity, ...args], {
    cwd,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

/** A git repository with one commit, cloned from `owner/name`. */
export function checkoutOf({ owner, name }, files = {}) {
  const folder = folderWith(files);
  git(folder, 'init', '-b', 'main');
  git(folder, 'commit', '--allow-empty', '-m', 'Start');
  git(folder, 'remote', 'add', 'origin', `git@github.example:${owner}/${name}.git`);
  return folder;
}

export const asFiles = (transcripts) =>
  Object.fromEntries(transcripts.map((transcript, index) => [`${index}.jsonl`, transcript]));

/** A new home, and none of the caller's environment. */
function variablesWith(env) {
  const HOME = folderWith({ '.cache/harnessmith/postgres': { link: inject('postgresCache') } });
  // From Node 22 on, this saves compiling the command at each start.
  const NODE_COMPILE_CACHE = join(inject('postgresCache'), 'compiled');
  return { PATH: process.env.PATH, HOME, NODE_COMPILE_CACHE, ...env };
}

async function runAlone(args, { input, env, cwd, main = MAIN }) {
  const child = spawn(process.execPath, [main, ...args], { env: variablesWith(env), cwd });
  child.stdin.end(input);
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { stdout, stderr, status };
}

/** Runs the built command. With `main`, the path of its first file, it gets a process of its own. */
export async function harnessmith(args, options = {}) {
  const result = await (options.main || process.env.TEST_NEW_PROCESSES
    ? runAlone(args, options)
    : runWarm(args, { ...options, env: variablesWith(options.env) }));
  return { ...result, json: () => JSON.parse(result.stdout) };
}

const SCRIPT = which.sync('script', { nothrow: true });
export const hasScript =
  Boolean(SCRIPT) && /util-linux/.test(spawnSync(SCRIPT, ['--version']).stdout);

/** Runs the CLI on a terminal. Each step is a prompt to wait for, and the keys that answer it. */
export async function onTerminal(args, { env, cwd }, steps = []) {
  const words = [process.execPath, MAIN, ...args].map((it) => `'${it}'`);
  const command = `${which.sync('stty')} cols 100 rows 40; ${words.join(' ')}`;
  const variables = { PATH: process.env.PATH, HOME: folderWith(), ...env };
  const child = spawn(SCRIPT, ['-qec', command, '/dev/null'], { cwd, env: variables });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  let [screen, seen] = ['', 0];
  child.stdout.on('data', (chunk) => (screen += chunk));
  for (const [prompt, keys] of steps) {
    await vi.waitUntil(() => prompt.test(screen.slice(seen)), { timeout: 30_000 });
    seen = screen.length;
    child.stdin.write(keys);
  }
  return { status: (await closed)[0], screen: stripVTControlCharacters(screen) };
}

/** `harnessmith serve` on an empty embedded store, until the test ends. */
export async function serveCli(env = {}) {
  const storage = await embedded();
  // vitest.config.js gives the reason for the flag.
  const child = spawn(process.execPath, ['--liftoff-only', MAIN, 'serve'], {
    env: variablesWith({ PORT: '0', ...storage.variables, ...env }),
  });
  const exit = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exit;
    await storage.remove();
  });
  let printed = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => (printed += chunk));
  const [, url] = await vi.waitUntil(() => /listening on (\S+)/.exec(printed), { timeout: 50_000 });
  return { url, child, exit, printed: () => printed };
}
