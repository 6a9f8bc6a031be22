import { readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asFiles, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { failsThenWorks, sessions } from '../support/transcripts.ts';

const npmTest = sessions(3, failsThenWorks('npm test', 'pnpm test'));

test.each([
  ['CLAUDE.md', Buffer.from('Règles\n', 'latin1'), 'not UTF-8'],
  ['.harnessmith/rules.json', Buffer.from('\uFEFF[]', 'utf16le'), 'not UTF-8'],
  ['.github/harnessmith.yaml', Buffer.from('dryRun: true', 'utf16le'), 'not UTF-8'],
  ['AGENTS.md', Buffer.from('word '.repeat(60_000)), 'larger than 256 KiB'],
])('an unreadable %s is named, and stops the write', async (path, bytes, cause) => {
  const repo = folderWith({ [path]: '' });
  writeFileSync(join(repo, path), bytes);

  const scan = await harnessmith(['scan', folderWith(asFiles(npmTest)), '--repo', repo, '--apply']);
  const check = await harnessmith(['check', '--repo', repo]);

  for (const { status, stdout, stderr } of [scan, check]) {
    expect(stdout + stderr).toContain(`${path}: It is ${cause}`);
    expect(status).toBe(1);
  }
  expect(readdirSync(repo)).toHaveLength(1);
});

test('init writes nothing through a folder that is a link', async () => {
  const [repo, elsewhere] = [
    folderWith({ 'AGENTS.md': '' }),
    folderWith({ 'settings.json': '{}' }),
  ];
  symlinkSync(elsewhere, join(repo, '.claude'));

  const { stderr } = await harnessmith(['init', '--repo', repo, '--agent', 'claude-code']);

  expect(stderr).toContain('.claude is a link');
  expect(readFileSync(join(elsewhere, 'settings.json'), 'utf8')).toBe('{}');
});

test("escapes in a file's name do not reach the terminal", async () => {
  const files = Object.fromEntries(
    [...npmTest, 'no transcript'].map((text, n) => [`\x1b]0;x\x07\x9b${n}.jsonl`, text]),
  );

  const { stdout, stderr } = await harnessmith([
    'scan',
    folderWith(files),
    '--repo',
    folderWith({ 'AGENTS.md': '' }),
  ]);

  expect(stdout).toContain('.jsonl:3');
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
});

test.runIf(hasGit).each([
  ['docs/setup.md', 'docs/setup.md', 'docs/install.md', 'docs/install.md'],
  ['src/cart/', 'src/cart', 'src/basket', 'src/basket/'],
])(
  'with no sessions, a line that names %s follows its rename',
  async (written, from, to, expected) => {
    const repo = folderWith({
      'AGENTS.md': `Read \`${written}\` first.\n`,
      'docs/setup.md': 'Steps\n',
      'src/cart/a.ts': 'a\n',
      'src/b.ts': 'b\n',
    });
    const commit = () => git(repo, 'add', '-A') + git(repo, 'commit', '-m', 'Work');
    git(repo, 'init');
    commit();
    renameSync(join(repo, from), join(repo, to));
    commit();

    const { stdout } = await harnessmith(['scan', '--repo', repo, '--apply']);

    expect(stdout).toContain(`is now \`${to}\``);
    expect(readFileSync(join(repo, 'AGENTS.md'), 'utf8')).toBe(`Read \`${expected}\` first.\n`);
  },
);
