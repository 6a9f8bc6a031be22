import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CacheFolder } from '../../src/adapters/local/state.ts';
import { gatherSessions } from '../../src/cli/sessions.ts';
import { failuresIn } from '../../src/core/record/calls.ts';
import { folderWith } from '../support/cli.ts';
import { asks, claudeCode, codex, fails, jsonLines, says, works } from '../support/transcripts.ts';

const SETTINGS = '.github/harnessmith.yml';
const KEY = `ghp_${'a1B2'.repeat(9)}`;
const STEPS = [asks(`Use ${KEY} für 日本 🦓`), fails('make', 'error: no zebra here')];

/** A repository, and a home with one transcript that was recorded in its folder `web`. */
function machine(settings = '') {
  const repo = folderWith({ [SETTINGS]: settings, 'web/index.js': '' });
  const name = '.claude/projects/a/one.jsonl';
  const write = (steps) => claudeCode(steps, { sessionId: 'one', cwd: join(repo, 'web') });
  const home = folderWith({ [name]: `${write(STEPS)}\n{broken\n` });
  for (const it of [
    'XDG_CACHE_HOME',
    'XDG_DATA_HOME',
    'CLAUDE_CONFIG_DIR',
    'CODEX_HOME',
    'COPILOT_HOME',
    'GEMINI_CLI_HOME',
    'PI_CODING_AGENT_DIR',
  ])
    vi.stubEnv(it, '');
  vi.stubEnv('HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const folder = join(home, '.cache/harnessmith/transcripts');
  const entries = () =>
    (fs.existsSync(folder) ? fs.readdirSync(folder) : []).map((it) => join(folder, it));
  const file = join(home, name);
  return {
    repo,
    home,
    file,
    folder,
    entries,
    rewrite: (steps) => fs.writeFileSync(file, write(steps)),
    kept: () =>
      entries()
        .map((it) => fs.readFileSync(it, 'utf8'))
        .join(''),
    gather: async (args = [file]) => {
      const feedback = { show: vi.fn(), warnings: [] };
      const sessions = await gatherSessions(args, repo, feedback);
      expect(feedback.show).toHaveBeenCalledWith(expect.stringContaining('transcript 1 of 1'));
      return { sessions, failures: sessions.flatMap(failuresIn), warnings: feedback.warnings };
    },
  };
}

test.each([
  ['named', undefined],
  ['discovered', []],
])('a %s transcript is read once, with the same failures and warnings', async (_, args) => {
  const { gather, entries } = machine();
  const first = await gather(args);
  const { ino } = fs.statSync(entries()[0]);

  expect(await gather(args)).toEqual(first);
  expect([first.failures.length, first.warnings.length]).toEqual([1, 1]);
  // A miss would have put a new file in its place.
  expect(entries().map((it) => fs.statSync(it).ino)).toEqual([ino]);
});

test('an entry is private, and holds no secret, no full path and no word that was named later', async () => {
  const { gather, entries, kept, folder, repo, home } = machine();
  await gather([]);
  expect(kept()).toContain('no zebra here');

  fs.writeFileSync(join(repo, SETTINGS), 'redact: [zebra]');
  await gather();

  expect(kept()).toContain('no [redacted] here');
  for (const text of ['zebra', KEY, repo, home]) expect(kept()).not.toContain(text);
  expect([folder, ...entries()].map((it) => fs.statSync(it).mode & 0o777)).toEqual([0o700, 0o600]);
});

test('nothing is kept while the words to redact cannot be read', async () => {
  const { gather, entries } = machine('redact: [zebra');

  expect((await gather()).sessions).toHaveLength(1);
  expect(entries()).toEqual([]);
});

test("a deleted transcript's entry goes at the next command, in any repository", async () => {
  const { gather, entries, file } = machine();
  await gather([]);
  const elsewhere = () => gatherSessions([], folderWith(), { show() {}, warnings: [] });
  await elsewhere();
  expect(entries()).toHaveLength(1);

  fs.rmSync(file);
  await elsewhere();

  expect(entries()).toEqual([]);
});

test('a transcript that changed is read again', async () => {
  const { gather, rewrite } = machine();
  await gather();

  rewrite([works('make')]);

  expect((await gather()).failures).toEqual([]);
});

/** Two turns with tokens. The first is long, so that its start is not compared to see that it is unchanged. */
function twoTurns(write, cwd) {
  const turn = [...STEPS, works('make', 'x'.repeat(5000)), says('Done.')];
  const lines = write([...turn, ...turn], { cwd })
    .trim()
    .split('\n');
  const rows = lines.map((line, index) => {
    const row = JSON.parse(line);
    if (row.type === 'assistant')
      Object.assign(row.message, { id: index, usage: { input_tokens: 5 } });
    return row;
  });
  const turns = [rows.slice(0, -6), rows.slice(-6)];
  if (write === codex) turns[1].unshift({ type: 'turn_context', payload: { cwd } });
  return turns;
}

/** What the cache gives for a transcript that grows, what a fresh reading does, and whether its start was read again. */
async function afterGrowing({ gather, file, folder }, first, added) {
  fs.writeFileSync(file, jsonLines(first));
  await gather();
  fs.writeFileSync(file, jsonLines(first).replace('日本', '中国') + jsonLines(added));
  const grown = JSON.stringify((await gather()).sessions);
  fs.rmSync(folder, { recursive: true });
  const fresh = JSON.stringify((await gather()).sessions);

  const [a, b] = [grown, fresh].map((it) => JSON.parse(it.replace('中国', '日本')));
  expect(a).toEqual(b);
  return grown.includes('中国') ? 'read again' : 'read on';
}

test.each([claudeCode, codex])(
  'a transcript that grew is read from where it ended',
  async (write) => {
    const it = machine('redact: [zebra]');

    expect(await afterGrowing(it, ...twoTurns(write, it.repo))).toBe('read on');
  },
);

test.each([
  ['repeats its history', ([first, added]) => [first, [added[0], ...first.slice(1), ...added]]],
  ['ended inside a turn', ([first, added]) => [first.slice(0, -2), [...first.slice(-2), ...added]]],
  [
    'goes on with a reply',
    ([first, added]) => [
      first,
      [{ ...first.at(-1), message: { ...first.at(-1).message, content: [] } }, ...added],
    ],
  ],
  ['has a new broken line', ([first, added]) => [first, ['broken', ...added]]],
])('one that %s is read again from its start', async (_, change) => {
  const it = machine();

  expect(await afterGrowing(it, ...change(twoTurns(claudeCode, it.repo)))).toBe('read again');
});

test('one that names a path before its folder is read again from its start', async () => {
  const it = machine();
  const [first, added] = twoTurns(codex, it.repo);
  const payload = { type: 'user_message', message: `Open ${it.repo}/web/index.js` };

  expect(await afterGrowing(it, first, [{ type: 'event_msg', payload }, ...added])).toBe(
    'read again',
  );
});

test('a session follows its folder out of the repository and back', async () => {
  const { gather, repo } = machine();
  const folders = async () =>
    [await gather(), await gather([])].map(({ sessions }) => sessions[0]?.cwd);
  expect(await folders()).toEqual(['web', 'web']);

  fs.mkdirSync(join(repo, 'web/.git'));
  expect(await folders()).toEqual(['.', undefined]);

  fs.rmdirSync(join(repo, 'web/.git'));
  expect(await folders()).toEqual(['web', 'web']);
});

test.each([
  ['empty', () => ''],
  ['cut short', (text) => text.slice(0, -20)],
  ['still JSON', (text) => text.replaceAll('zebra', 'horse')],
])('a damaged entry that is %s is a miss', async (_, damage) => {
  const { gather, entries, kept } = machine();
  const first = await gather();
  const whole = kept();

  fs.writeFileSync(entries()[0], damage(whole));

  expect(await gather()).toEqual(first);
  expect(kept()).toBe(whole);
});

test('a cache that cannot be written changes nothing', async () => {
  const { gather, file } = machine();
  const first = await gather();

  vi.stubEnv('XDG_CACHE_HOME', file);

  expect(await gather()).toEqual(first);
});

test('entries go after 30 days, and oldest first above 256 MB', () => {
  const { folder } = machine();
  const cache = new CacheFolder('transcripts');
  for (const [days, megabytes] of [
    [1, 100],
    [2, 100],
    [3, 100],
    [31, 0],
  ]) {
    const [path, at] = [join(folder, `${days}`), Date.now() / 1000 - days * 86_400];
    cache.put(`${days}`, 'stamp', {});
    fs.truncateSync(path, megabytes * 1024 * 1024);
    fs.utimesSync(path, at, at);
  }

  cache.prune(() => false);

  expect(fs.readdirSync(folder).sort()).toEqual(['1', '2']);
});
