import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { claudeProgram } from '../../src/adapters/models/claude-program.ts';
import { codexProgram } from '../../src/adapters/models/codex-program.ts';
import { programModel } from '../../src/adapters/models/program.ts';
import { ANSWERS, fakeProgram } from '../support/fake-program.ts';

const PROGRAMS = { claude: claudeProgram, codex: codexProgram };
const answer = z.object({ kind: z.enum(['add']) });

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

const claudeFails = (result) => ({ output: [{ type: 'result', is_error: true, result }] });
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

test('a program that hangs is ended', async () => {
  const fake = fakeProgram('claude', { delayMs: 600_000 });

  await expect(ask('claude', fake, { timeLimitMs: 300 })).rejects.toThrow('did not answer in time');
});
