import { existsSync } from 'node:fs';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { claudeProgram, codexProgram, programModel } from '../../src/adapters/models/program.ts';
import { folderWith } from '../support/cli.ts';
import { ANSWERS, fakeProgram } from '../support/fake-program.ts';

const PROGRAMS = { claude: claudeProgram, codex: codexProgram };
const answer = z.object({ kind: z.enum(['add']) });

beforeEach(() => vi.stubEnv('CODEX_HOME', folderWith()));
afterEach(() => vi.unstubAllEnvs());

function ask(name, { file }, { onUsage = () => {}, timeLimitMs } = {}) {
  const model = programModel({ program: PROGRAMS[name], file, timeLimitMs }, onUsage);
  return model({ job: 'label', prefix: 'Shared.', input: 'Well?', answer });
}

test.each(['claude', 'codex'])(
  '%s answers from an empty folder, which is then removed',
  async (name) => {
    const fake = fakeProgram(name, { output: ANSWERS[name]({ kind: 'Add' }) });
    const onUsage = vi.fn();

    expect(await ask(name, fake, { onUsage })).toEqual({ kind: 'add' });
    expect(fake.runs()).toMatchObject([{ files: [], input: 'Shared.\nWell?' }]);
    expect(existsSync(fake.runs()[0].cwd)).toBe(false);
    expect(onUsage).toHaveBeenCalledWith({ inputTokens: 30, outputTokens: 5 });
  },
);

const claudeFails = (result, more) => ({
  output: [{ type: 'result', is_error: true, result, ...more }],
});
const codexFails = (message) => ({ output: [{ type: 'turn.failed', error: { message } }] });

test.each([
  ['claude', claudeFails('Not logged in · Please run /login'), 'Run `claude auth login`'],
  ['claude', claudeFails("You've hit your limit · resets 3pm"), 'usage limit: You'],
  ['claude', { stderr: "unknown option '--safe-mode'" }, 'Claude Code failed: unknown option'],
  ['codex', codexFails('unexpected status 401 Unauthorized'), 'Run `codex login`'],
  ['codex', codexFails("You've hit your usage limit."), 'Codex has reached a usage limit'],
  ['codex', {}, 'Codex failed: It ended with 1'],
])('%s failing with %j says so, and may be asked again', async (name, behaviour, message) => {
  await expect(ask(name, fakeProgram(name, { ...behaviour, status: 1 }))).rejects.toMatchObject({
    isTemporary: true,
    message: expect.stringContaining(message),
  });
});

test.each([
  ['claude', 'refused', claudeFails('It was flagged.', { stop_reason: 'refusal' }), 'flagged'],
  ['codex', 'refused', codexFails('This request has been flagged for possible risk.'), 'risk'],
])(
  '%s that is %s gives the reason, and is not asked again',
  async (name, fault, behaviour, reason) => {
    await expect(ask(name, fakeProgram(name, { ...behaviour, status: 1 }))).rejects.toMatchObject({
      fault,
      isTemporary: false,
      message: expect.stringContaining(reason),
    });
  },
);

test('Codex is told where its login is, and runs without the features that it does not know', async () => {
  const config =
    '# cli_auth_credentials_store = "file"\ncli_auth_credentials_store = "keyring"\n[features]\nsecret_auth_storage = true';
  vi.stubEnv('CODEX_HOME', folderWith({ 'config.toml': config }));
  const output = ANSWERS.codex({ kind: 'add' });
  const fake = fakeProgram('codex', { output, unknown: ['goals', 'sleep_tool'] });

  expect(await ask('codex', fake)).toEqual({ kind: 'add' });

  const args = fake.runs()[0].args.join(' ');
  expect(args).toContain('-c cli_auth_credentials_store="keyring" --enable secret_auth_storage');
  expect(args).toContain('--disable image_generation --disable tool_suggest');
});

test('a Codex whose shell cannot be switched off is not asked', async () => {
  const fake = fakeProgram('codex', { unknown: ['shell_tool'] });

  await expect(ask('codex', fake)).rejects.toThrow('Unknown feature flag: shell_tool');
  expect(fake.runs()).toEqual([]);
});

test('a program that hangs is ended', async () => {
  const fake = fakeProgram('claude', { delayMs: 600_000 });

  await expect(ask('claude', fake, { timeLimitMs: 300 })).rejects.toThrow('did not answer in time');
});
