import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { asFiles, checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import {
  asks,
  claudeCode,
  failsThenWorks,
  nextTime,
  says,
  sessions,
  works,
} from '../support/transcripts.ts';

function place() {
  const transcripts = ['aaa111', 'bbb222', 'ccc333'].map((sessionId) =>
    claudeCode(failsThenWorks('npm test', 'pnpm test'), { sessionId }),
  );
  return {
    folder: folderWith(asFiles(transcripts)),
    cwd: folderWith({ 'AGENTS.md': 'Run `npm test`.\n' }),
    env: { HOME: folderWith() },
  };
}

test.runIf(hasGit)(
  'with no server, status counts from the commit of a line that scan wrote',
  async () => {
    const cwd = checkoutOf({ owner: 'a', name: 'b' }, { 'AGENTS.md': '# Shop\n' });
    const options = { cwd, env: { HOME: folderWith() } };
    const before = folderWith(asFiles(sessions(4, failsThenWorks('python a.py', 'python3 a.py'))));
    await harnessmith(['scan', before, '--apply'], options);
    expect((await harnessmith(['status', before], options)).stdout).not.toContain('Did it help');

    git(cwd, 'add', '.');
    const env = { PATH: process.env.PATH, GIT_COMMITTER_DATE: nextTime().toISOString() };
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
    execFileSync('git', [...identity, 'commit', '-m', 'Add a rule'], { cwd, env });
    const after = folderWith(
      asFiles(sessions(9, [asks('Go.'), works('python3 a.py'), says('Done.')])),
    );

    expect((await harnessmith(['status', before, after, '--json'], options)).json()).toMatchObject({
      text: expect.stringMatching(/^### Did it help[^]*\| 0 of 9 \| helped \|/m),
      saved: {
        avoided: { repeats: 9, calls: 9 },
        changes: [{ outcome: 'fixed', before: { hits: 4, of: 4 }, after: { hits: 0, of: 9 } }],
      },
    });

    const misled = folderWith(asFiles(sessions(9, failsThenWorks('python3 a.py', 'python a.py'))));
    expect((await harnessmith(['status', before, misled], options)).stdout).toContain(
      'the command that it advises failed in 9 of the last 9',
    );
  },
);

test('retro cites a line that show opens, and remembers itself', async () => {
  const { folder, ...options } = place();

  const { stdout } = await harnessmith(['retro', folder], options);

  expect(stdout).toMatch(/^1 change to make\.[^]*`npm test` fails/);
  const [, citation] = /`(\w+:\d+)`/.exec(stdout);
  expect((await harnessmith(['retro', folder], options)).stdout).toContain(
    'Since the last retrospective',
  );
  expect((await harnessmith(['show', citation, folder], options)).stdout).toMatch(
    /person: Fix the checkout bug.\n> +2 +Bash \(failed at 3\): npm test\n/,
  );
  expect(
    (await harnessmith(['retro', 'why', 'do', 'tests', 'fail?', folder, '--json'], options)).json(),
  ).toMatchObject({
    question: 'why do tests fail?',
    sessionIds: { length: 3 },
  });
});

test.each([
  [(folder) => ['show', `${join(folder, '0.jsonl')}:99`], 'has only 6 lines'],
  [(folder) => ['tools', folder, '--since', 'ever'], '`ever` is no time'],
  [() => ['audit', '--remote'], 'login SERVER --read'],
])('bad input is named (%#)', async (args, message) => {
  const { folder, ...options } = place();

  expect(await harnessmith(args(folder), options)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});

test("the MCP SDK's client finds a session and opens it", async () => {
  const { folder, ...options } = place();
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [resolve('dist/cli/main.js'), 'mcp', folder],
      ...options,
    }),
  );
  onTestFinished(() => client.close());
  const call = (name, input) => client.callTool({ name, arguments: input });

  const { tools } = await client.listTools();

  expect(tools.map(({ name }) => name)).toEqual([
    'sessions',
    'show',
    'tools',
    'retro',
    'corrections',
    'casebook',
    'audit',
    'status',
  ]);
  expect(tools.every(({ annotations }) => annotations.readOnlyHint)).toBe(true);
  expect((await call('sessions', { search: 'not found' })).content[0].text).toContain('`bbb222:2`');
  expect((await call('show', { session: 'bbb', line: 2 })).content[0].text).toContain(
    'npm: command not found',
  );
  expect((await call('status', {})).content[0].text).toContain('**3 sessions**');
  expect(await call('show', { session: 'zzz' })).toMatchObject({ isError: true });
});
