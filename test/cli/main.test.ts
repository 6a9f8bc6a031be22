import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { folderWith, harnessmith, serveCli } from '../support/cli.ts';
import { codex, failsThenWorks } from '../support/transcripts.ts';

test('inspect shows how a file is read', async () => {
  const file = join(
    folderWith({ log: `${codex(failsThenWorks('npm test', 'pnpm test'))}{"cut` }),
    'log',
  );

  expect((await harnessmith(['inspect', file, '--json'])).json()).toMatchObject({
    format: 'codex',
    prompts: 1,
    toolCalls: 2,
    failedCalls: 1,
    skippedLines: [8],
  });
  expect((await harnessmith(['inspect', file])).stdout).toMatch(/Tool calls +2, of which 1 failed/);
});

test.each([
  ['inspect missing.jsonl', 1, 'missing.jsonl: There is no such file'],
  ['inspect empty.jsonl', 1, 'empty.jsonl: The transcript is empty'],
  ['inspect .', 1, 'This is a folder'],
  ['scan package.json', 1, 'package.json: This is not a transcript'],
  ['scan . --repo nowhere', 1, 'nowhere is not a folder'],
  ['scan --model', 1, 'ANTHROPIC_API_KEY'],
  ['scan --model-id x', 2, '--model-id needs --model'],
  ['scan --via gemini', 2, 'Allowed choices are api, claude, codex'],
  ['audit --via api', 1, 'ANTHROPIC_API_KEY'],
  ['corrections --via api --remote', 1, 'no --model'],
  ['scan --aply', 2, 'Did you mean --apply?'],
  ['inspect', 2, 'missing required argument'],
])('`%s` exits with %i and names the cause', async (command, status, cause) => {
  const cwd = folderWith({ 'empty.jsonl': '', 'package.json': '{"name": "shop"}' });

  const run = await harnessmith(command.split(' '), { cwd });

  expect(run).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(cause) });
});

test.each([
  [{ DATA_DIR: 'file' }, 'Check DATA_DIR'],
  [{ DATABASE_URL: 'postgres:///none?host=/nowhere' }, 'Check DATABASE_URL'],
])('serve with %j names the variable', async (env, cause) => {
  const run = await harnessmith(['serve'], { env, cwd: folderWith({ file: '' }) });

  expect(run).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});

test('serve starts without credentials, prints the set-up address, and stops on SIGTERM', async () => {
  const { child, exit, printed } = await serveCli();

  const [setupUrl] = await vi.waitUntil(() => /http\S+\/setup\S+/.exec(printed()));
  expect((await fetch(setupUrl)).status).toBe(200);

  child.kill('SIGTERM');
  expect(await exit).toEqual([0, null]);
});
