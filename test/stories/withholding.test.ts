import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkoutOf, folderWith, harnessmith, hasGit } from '../support/cli.ts';
import { servedAnthropic } from '../support/fake-anthropic.ts';
import { asks, claudeCode, says, uses, works } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const world = useWorld();
const SETTINGS = '.github/harnessmith.yml';
const PATIENCE = { timeout: 30_000, interval: 200 };
const STEPS = [
  asks('Feed the giraffe'),
  uses('Bash', { command: 'git push' }, 'The user rejected this, and the user said: no, giraffe'),
  works('ping db.zebra.example'),
  says('The giraffe is fed'),
];

async function loggedIn(settings) {
  const repo = world.installOn({});
  const cwd = checkoutOf(repo, { [SETTINGS]: settings });
  const HOME = folderWith({
    '.claude/projects/p/s.jsonl': claudeCode(STEPS, { sessionId: 's', cwd }),
  });
  const run = (args, input = '', env = {}) =>
    harnessmith(args, { cwd, env: { ...env, HOME }, input });
  world.github.person = { id: 1, login: 'dev' };
  repo.permissions.dev = { id: 1, permission: 'write' };
  await run(['login', world.server.url]);
  const state = join(HOME, '.local/state/harnessmith');
  return {
    repo,
    file: join(HOME, '.claude/projects/p/s.jsonl'),
    cwd,
    state,
    run,
    hook: (moment) => run(['hook', moment], JSON.stringify({ session_id: 's', cwd })),
    stored: async () => JSON.stringify((await repo.rows('sessions')).map((row) => row.session)),
    untilSent: () => vi.waitUntil(() => readdirSync(join(state, 'outbox')).length === 0, PATIENCE),
  };
}

describe.runIf(hasGit)('what a repository or a person withholds', () => {
  test('is in neither a dry run nor an upload', async () => {
    const { run, stored } = await loggedIn('redact: ["*.zebra.example"]\nlabels:\n');

    const { stdout } = await run(['upload', '--dry-run']);
    await run(['upload', '--no-text']);

    expect(stdout).toMatch(/giraffe.*ping \[redacted\]"/);
    expect(await stored()).toContain('ping [redacted]');
    expect(await stored()).not.toMatch(/giraffe|zebra/);
  });

  test("is not in the hooks' upload, even if the settings are gone by then", async () => {
    const { cwd, run, hook, stored, untilSent } = await loggedIn('redact: [zebra]');

    await run(['privacy', '--no-text']);
    await hook('start');
    rmSync(join(cwd, SETTINGS));
    await hook('end');
    await untilSent();

    expect(await stored()).toContain('ping db.[redacted].example');
    expect(await stored()).not.toContain('giraffe');
    expect((await run(['privacy'])).stdout).toContain('hold no prompts');
    await run(['privacy', '--text']);
    expect((await run(['upload', '--dry-run'])).stdout).toContain('giraffe');
  });

  test("includes the words of the owner's .github repository", async () => {
    const shared = world.installOn({ [SETTINGS]: 'redact: [zebra]' });
    shared.name = '.github';
    onTestFinished(() => void (shared.name = 'gone'));
    const { run, file } = await loggedIn('');
    const { env, requests } = await servedAnthropic({
      retro: () => ({ answer: '', points: [], task: null }),
    });

    expect((await run(['upload', '--dry-run'])).stdout).toContain('ping db.[redacted].example');
    for (const command of ['scan', 'retro']) await run([command, file, '--model'], '', env);
    expect(JSON.stringify(requests)).toContain('ping db.[redacted].example');
    expect(JSON.stringify(requests)).not.toContain('zebra');

    await world.pause();
    const unknown = await run(['scan', file, '--model'], '', env).finally(() => world.restart());
    expect([unknown.status, unknown.stderr]).toEqual([
      1,
      expect.stringContaining('nothing was sent'),
    ]);
  });

  test('stays forgotten until an upload names it', async () => {
    const { repo, file, run, stored } = await loggedIn('');
    await run(['upload']);
    await world.api(`DELETE /repos/acme/${repo.name}/sessions/s`, ADMIN_TOKEN);

    expect((await run(['upload'])).stdout).toContain('Left out 1 session');
    await run(['upload', join(file, '..')]);
    expect(await stored()).toBe('[]');

    await run(['upload', file]);
    expect(await stored()).toContain('giraffe');
  });

  test.each([
    ['redcat: [zebra]', 'Did you mean `redact`?'],
    [Buffer.from('redact: [zebra]', 'utf16le'), 'not UTF-8'],
  ])('waits while the settings are faulty (%#)', async (settings, fault) => {
    const { cwd, state, run, hook, stored, untilSent } = await loggedIn(settings);

    expect(await run(['upload'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(fault),
    });
    await hook('end');
    await vi.waitFor(
      () => expect(readFileSync(join(state, 'last-upload.json'), 'utf8')).toContain(fault),
      PATIENCE,
    );
    expect(await stored()).toBe('[]');

    writeFileSync(join(cwd, SETTINGS), 'redact: [zebra]');
    await hook('start');
    await untilSent();
    expect(await stored()).toContain('db.[redacted].example');
  });
});
