import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { noticing } from '../support/answers.ts';
import { asFiles, folderWith, harnessmith, hasScript, onTerminal } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import {
  asks,
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  says,
  sessions,
} from '../support/transcripts.ts';

const AGENTS = '# Shop\n\nRun `npm test`.\n';
const DISMISSED = '.harnessmith/dismissed.json';
const LINE = 'Start the database with `make db` first.';
const MISTAKES = [
  ...sessions(4, failsThenWorks('npm test', 'pnpm test')),
  ...sessions(3, failsThenWorks('python seed.py', 'python3 seed.py')),
  ...sessions(3, [asks('Migrate.'), fails('./migrate', 'error: the ledger is not ready')]),
];

function checkout(files = {}, transcripts = MISTAKES, env = {}) {
  const cwd = folderWith({ 'AGENTS.md': AGENTS, 'seed.py': '', migrate: '', ...files });
  const folder = folderWith(asFiles(transcripts));
  const scan = (...flags) => harnessmith(['scan', folder, ...flags], { cwd, env });
  return {
    cwd,
    folder,
    scan,
    dismiss: (id, ...flags) => harnessmith(['dismiss', id, folder, ...flags], { cwd, env }),
    ids: async (...flags) => (await scan('--json', ...flags)).json().weaknesses.map(({ id }) => id),
    read: (path = 'AGENTS.md') => readFileSync(join(cwd, path), 'utf8'),
  };
}

test('the text lists each id, and --only applies that change and not the best', async () => {
  const { scan, ids, read } = checkout();
  const [, python] = await ids();
  expect((await scan()).stdout).toContain(`(\`${python}\`, ready)\n  3 times`);

  const { json } = await scan('--only', python.slice(0, 4), '--apply', '--json');

  expect(json()).toMatchObject({ applied: true, weaknesses: [{ id: python }] });
  expect(read()).toMatch(/Run `npm test`[^]*python3 seed\.py/);
});

test('--line supplies a missing fix, rewords an amendment, and keeps to the limits', async () => {
  const { scan, ids, read } = checkout();
  const [npm, , unfixed] = await ids();
  const apply = (id, ...flags) => scan('--only', id, '--apply', ...flags);

  expect(await apply(unfixed)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--line TEXT'),
  });
  expect((await apply(unfixed, '--line', 'Use `git commit --no-verify`.')).stderr).toContain(
    'would bypass a check',
  );
  expect((await apply(unfixed, '--line', 'One.\n# Two')).stderr).toContain('one line');
  expect((await apply(unfixed, '--line', 'Run `npm test`.')).stderr).toContain(
    'AGENTS.md:3 already',
  );
  expect(read()).toBe(AGENTS);

  const { pullRequest } = (await apply(unfixed, '--line', LINE, '--json')).json();
  await apply(npm, '--line', 'Test with `pnpm test`.');

  expect(pullRequest.body).toContain('the ledger is not ready');
  expect(pullRequest.diff).toContain(`+- ${LINE}`);
  expect(read()).toBe(
    `# Shop\n\nTest with \`pnpm test\`.\n\n## Project-local rules\n\n- ${LINE}\n`,
  );
});

test('an unknown or ambiguous id is an error', async () => {
  // There are only 16 first characters for 17 ids.
  const tools = 'abcdefghijklmnopq'
    .split('')
    .map((it) => fails(`tool${it}`, `error: no ${it}${it}x here`));
  const { scan, dismiss, ids } = checkout({}, sessions(2, tools));
  const initials = (await ids()).map((id) => id[0]);
  const shared = initials.find((it, index) => initials.indexOf(it) < index);

  expect((await scan('--only', shared)).stderr).toMatch(/could be \w{8}.* or \w{8}/);
  expect(await dismiss('zz')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('No weakness has the id "zz"'),
  });
  expect(await scan('--line', LINE)).toMatchObject({ status: 2 });
});

test('a dismissal holds hashes and signs, is made once, and matches under another id', async () => {
  const { scan, dismiss, ids, read, cwd } = checkout();
  const [npm, python, unfixed] = await ids();

  expect((await dismiss(npm.slice(0, 5))).stdout).toContain('To undo');
  await dismiss(npm);

  expect(JSON.parse(read(DISMISSED))).toEqual({
    dismissed: [
      {
        id: npm,
        title: '`npm test` fails, and agents retry it as `pnpm test`',
        signs: [{ command: 'npm test', output: 'npm: command not found', among: 'failed calls' }],
        hashes: Array(4).fill(expect.stringMatching(/^[\da-f]{16}$/)),
      },
    ],
  });
  writeFileSync(join(cwd, DISMISSED), read(DISMISSED).replace(npm, '00000000'));
  expect((await scan('--json')).json()).toMatchObject({
    weaknesses: [{ id: python }, { id: unfixed }],
    dismissed: ['00000000'],
    pullRequest: { title: expect.stringContaining('python3') },
  });
  expect((await scan('--only', '0000')).stderr).toContain('is dismissed');
});

test.each(['{"dismissed": [', '{"dismissed": [{"id": 1}]}'])(
  '%s stops every write',
  async (text) => {
    const { scan, dismiss, read } = checkout({ [DISMISSED]: text });

    for (const run of [await scan('--apply'), await dismiss('a')])
      expect(run).toMatchObject({ status: 1, stderr: expect.stringContaining(DISMISSED) });
    expect([read(), read(DISMISSED)]).toEqual([AGENTS, text]);
  },
);

test('what only the model found is dismissed from the ledger, and stays so on another machine', async () => {
  const complaint = 'you forgot the changelog again';
  const { env: api, requests } = await servedAnthropic(
    noticing(/changelog/, `Agents skip the changelog: ${complaint}`, 'Add a changelog entry.'),
  );
  const env = { HOME: folderWith(), ...api };
  const transcripts = [1, 2, 3].map((n) =>
    claudeCode([asks(`Do task ${n}`), says('Done.'), asks(complaint)]),
  );
  const { dismiss, ids, read } = checkout({}, transcripts, env);
  const [id] = await ids('--model');
  const paid = requests.length;

  expect((await dismiss('zz')).stderr).toContain('add the same --model');
  expect(await dismiss(id)).toMatchObject({ status: 0 });

  expect(read(DISMISSED)).not.toContain('forgot');
  expect([await ids('--model'), requests.length]).toEqual([[], paid]);
  env.HOME = folderWith();
  expect(await ids('--model')).toEqual([]);
});

test.runIf(hasScript)(
  'on a terminal, a person applies, dismisses, writes a fix, or leaves',
  async () => {
    const [DOWN, ENTER, CTRL_C] = ['\x1b[B', '\r', '\x03'];
    const sitting = ({ cwd, folder }, steps) =>
      onTerminal(['scan', folder, '--no-model'], { cwd }, steps);
    const repo = checkout();

    expect(await sitting(repo, [[/1 of 3[^]*Quit/, CTRL_C]])).toEqual({
      status: 0,
      screen: expect.stringContaining('Nothing was changed'),
    });
    expect(existsSync(join(repo.cwd, DISMISSED))).toBe(false);

    await sitting(repo, [
      [/1 of 3[^]*Quit/, DOWN + ENTER],
      [/2 of 3[^]*Quit/, DOWN.repeat(3) + ENTER],
      [/3 of 3[^]*Quit/, ENTER],
      [/jsonl:\d[^]*Quit/, DOWN + ENTER],
      [/Your wording/, LINE + ENTER],
      [/Apply[^]*Quit/, DOWN + ENTER],
    ]);

    expect(repo.read()).toBe(
      `# Shop\n\nRun \`pnpm test\`.\n\n## Project-local rules\n\n- ${LINE}\n`,
    );
    expect(JSON.parse(repo.read(DISMISSED)).dismissed).toHaveLength(1);
  },
);

test("for a hook, --line is the hook's message", async () => {
  const rule = '# Shop\n\nRun `python3 seed.py`, not `python seed.py`.\n';
  const ignored = [{ instructions: rule }, ...failsThenWorks('python seed.py', 'python3 seed.py')];
  const transcripts = sessions(3, ignored, codex);
  const { scan, ids, read } = checkout({ 'AGENTS.md': rule }, transcripts);
  const [id] = await ids();

  const { json } = await scan('--only', id, '--line', 'We have only python3.', '--apply', '--json');

  expect(json().pullRequest.diff).toContain('We have only python3.');
  expect(JSON.parse(read('.harnessmith/rules.json')).rules[0].say).toBe('We have only python3.');
  expect(read()).toBe(rule);
});
