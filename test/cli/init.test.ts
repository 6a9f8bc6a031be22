import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, harnessmith } from '../support/cli.ts';
import { asks, codex } from '../support/transcripts.ts';

test('init wires the agents in use, and doctor says what was and is missing', async () => {
  const cwd = folderWith({
    'AGENTS.md': 'Be brief.\n',
    'CLAUDE.md': 'Hello.\n',
    'opencode.json': '{}',
  });
  const options = {
    cwd,
    env: { HOME: folderWith({ '.codex/sessions/a.jsonl': codex([asks('Hi')], { cwd }) }) },
  };
  // An old session counts too, as it does for a scan.
  utimesSync(join(options.env.HOME, '.codex/sessions/a.jsonl'), 1, 1);
  const problems = async () =>
    (await harnessmith(['doctor', '--json'], options))
      .json()
      .checks.flatMap(({ status, message }) => (status === 'problem' ? message : []));
  await harnessmith(['init', '--agent', 'cursor'], options);
  expect(await problems()).toEqual(
    expect.arrayContaining([
      expect.stringContaining('not logged in'),
      'Codex lacks the hooks. Run `harnessmith init`.',
    ]),
  );

  expect((await harnessmith(['init'], options)).stdout).toMatch(
    /Claude Code: added[^]*Codex: added[^]*OpenCode: it runs no hook[^]*is uploaded when it ends[^]*privacy --no-text/,
  );

  expect(readFileSync(join(cwd, '.codex/hooks.json'), 'utf8')).toContain('harnessmith hook end');
  expect(existsSync(join(cwd, '.gemini'))).toBe(false);
  expect((await harnessmith(['init'], options)).stdout).not.toContain('added');
  expect((await problems()).filter((message) => /Claude|Codex/.test(message))).toEqual([
    'Claude Code never loads AGENTS.md. Put the line `@AGENTS.md` in CLAUDE.md.',
  ]);
});

test('init also wires the usual agents of teammates, and doctor says when Codex would skip its hooks', async () => {
  const cwd = folderWith({ 'CLAUDE.md': 'Be brief.\n' });
  const aboutCodex = async (env = {}) =>
    (await harnessmith(['doctor', '--json'], { cwd, env }))
      .json()
      .checks.filter(({ message }) => message.includes('Codex'));
  await harnessmith(['init', '--agent', 'claude-code'], { cwd });
  expect(await aboutCodex()).toEqual([
    { status: 'note', message: expect.stringContaining('lacks the hooks') },
  ]);

  expect((await harnessmith(['init'], { cwd })).stdout).toMatch(
    /Codex: added.*\n.*init --agent copilot gemini cursor/,
  );

  expect(await aboutCodex()).toEqual([
    { status: 'note', message: expect.stringContaining('until you approve') },
  ]);
  const CODEX_HOME = folderWith({
    'config.toml': `[hooks.state."${cwd}/.codex/hooks.json:session_end:0:0"]\n`,
  });
  expect(await aboutCodex({ CODEX_HOME })).toMatchObject([{ status: 'ok' }]);
});

test('doctor asks nothing of someone who uses no server, until the repository has upload hooks', async () => {
  const cwd = folderWith({ 'CLAUDE.md': 'Be brief.\n' });
  const doctor = () => harnessmith(['doctor'], { cwd });
  expect(await doctor()).toMatchObject({ status: 0, stdout: expect.stringContaining('`run`') });

  await harnessmith(['init'], { cwd });

  expect(await doctor()).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('not logged'),
  });
});

test('one broken settings file stops init before anything is written', async () => {
  const cwd = folderWith({ 'CLAUDE.md': '', '.gemini/settings.json': '{ oops' });

  expect(await harnessmith(['init'], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('.gemini/settings.json: Line 1'),
  });
  expect(existsSync(join(cwd, '.claude'))).toBe(false);
});
