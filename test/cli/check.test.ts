import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';

const SETTINGS = '.github/harnessmith.yml';
const LOCKED = '<!-- LOCKED -->\nNever deploy.\n<!-- END LOCKED -->\n';
const problemsIn = async (cwd, ...args) =>
  (await harnessmith(['check', '--json', ...args], { cwd })).json().problems;

test('an exceeded budget and a missing section fail the check', async () => {
  const cwd = folderWith({
    [SETTINGS]: 'budget: { lines: 3 }\nrequiredSections: [Testing, "## Project-local rules"]',
    'AGENTS.md': '## Project-local rules\n\n- One.\n- Two.\n\n```\n# Testing\n```\n',
  });

  expect(await harnessmith(['check'], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^AGENTS.md: .* over its budget.* 8 of 3 lines.\nThe required section "Testing" is in no file that agents load.\n$/,
    ),
  });
});

test('invalid settings fail the check, and stop a scan', async () => {
  const cwd = folderWith({ [SETTINGS]: 'lables: []' });

  expect(await problemsIn(cwd)).toEqual([expect.stringContaining('Did you mean `labels`?')]);
  expect(await harnessmith(['scan'], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('`lables`'),
  });
});

test.runIf(hasGit)('a LOCKED block may move, and may not change or go', async () => {
  const cwd = checkoutOf({ owner: 'acme', name: 'shop' }, { 'AGENTS.md': LOCKED });
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'Lock');

  writeFileSync(join(cwd, 'AGENTS.md'), `# Shop\n\n${LOCKED}`.replaceAll('\n', '\r\n'));
  expect(await problemsIn(cwd)).toEqual([]);
  rmSync(join(cwd, 'AGENTS.md'));
  expect(await problemsIn(cwd)).toEqual([
    expect.stringContaining('LOCKED block that began at line 1'),
  ]);
  git(cwd, 'commit', '-am', 'Unlock');
  expect([await problemsIn(cwd), await problemsIn(cwd, '--base', 'HEAD~')]).toMatchObject([
    [],
    { length: 1 },
  ]);
  expect((await harnessmith(['check', '--base', 'nowhere'], { cwd })).stderr).toContain(
    'Check --base',
  );
});

test('check says what a harness that is in order costs on each session', async () => {
  const cwd = folderWith({ 'AGENTS.md': '- Be brief.\n'.repeat(900) });

  expect((await harnessmith(['check'], { cwd })).stdout).toMatch(
    /in order.*\nEach session.* starts with 900 lines, about [\d,]+ tokens, from AGENTS.md\.\n$/,
  );
  expect((await harnessmith(['check', '--json'], { cwd })).json().alwaysLoaded).toMatchObject([
    { files: ['AGENTS.md'], lines: 900 },
  ]);
});

test('check names a nested file that it cannot read', async () => {
  const cwd = folderWith({ 'web/AGENTS.md': Buffer.from('Café', 'latin1') });

  expect((await harnessmith(['check'], { cwd })).stdout).toMatch(/^web\/AGENTS.md: .*UTF-8/);
});
