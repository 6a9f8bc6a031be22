import { execSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { BRANCH, checkpoint, commitCheckpoints } from '../support/checkpoints.ts';
import { checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { asks, claudeCode, failsThenWorks, sessions } from '../support/transcripts.ts';

const FILES = { 'AGENTS.md': 'Run `npm test`.\n', '.entire/settings.json': '{"enabled": true}' };
const STEPS = failsThenWorks('npm test', 'pnpm test', 'npm: command not found at Zebra');
const checkout = (files = {}) =>
  checkoutOf({ owner: 'acme', name: 'shop' }, { ...FILES, ...files });
const scan = (cwd) => harnessmith(['scan', '--json'], { cwd });
const evidenceIn = (result) => result.json().weaknesses.flatMap(({ evidence }) => evidence);

describe.runIf(hasGit)('checkpoints in a clone', () => {
  test("scan reads both layouts, names a damaged one, and leaves out a fork's", async () => {
    const cwd = checkout({ '.github/harnessmith.yml': 'redact: [zebra]' });
    const [one, two, three, forks] = sessions(4, STEPS);
    git(cwd, 'remote', 'add', 'stranger', 'git@github.example:stranger/shop.git');
    const on = (remote, transcript) => ({
      ...checkpoint([transcript], { layout: 'branch' }),
      ref: `refs/remotes/${remote}/${BRANCH}`,
    });
    const [damaged] = commitCheckpoints(cwd, [
      checkpoint([claudeCode([asks('Hello')])], { files: { '0/metadata.json': '{' } }),
      checkpoint([one]),
      checkpoint([one, two], { layout: 'branch' }),
      on('origin', three),
      on('stranger', forks),
    ]);

    const result = await scan(cwd);

    const shown = evidenceIn(result).map(({ file }) => `${git(cwd, 'show', file)}\n`);
    expect(new Set(shown)).toEqual(new Set([one, two, three]));
    expect(result.stdout).not.toMatch(/zebra/i);
    expect(result.stderr).toBe(
      `warning: ${damaged.place}0/full.jsonl is left out. Its metadata.json is missing, or names no session.\n`,
    );
  });

  test.each(['refs', 'branch'])('the command that it gives fetches the %s', async (layout) => {
    const [origin, cwd] = [checkout(), checkout()];
    commitCheckpoints(origin, [checkpoint(sessions(3, STEPS), { layout })]);
    git(cwd, 'remote', 'set-url', 'origin', origin);

    const [command] = /git fetch .*/.exec((await scan(cwd)).stderr);
    execSync(command, { cwd, env: { PATH: process.env.PATH, HOME: folderWith() }, stdio: 'pipe' });

    const result = await scan(cwd);
    expect([evidenceIn(result).length, result.stderr]).toEqual([3, '']);
  });

  test('a partial clone gives what it has, and downloads nothing', async () => {
    const [origin, cwd] = [checkout(), checkout()];
    const [absent] = commitCheckpoints(origin, [
      checkpoint(sessions(1, STEPS), { at: new Date(0) }),
    ]);
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    git(cwd, 'remote', 'set-url', 'origin', `file://${origin}`);
    git(cwd, 'fetch', '--filter=blob:none', 'origin', `${absent.ref}:${absent.ref}`);
    commitCheckpoints(cwd, [checkpoint(sessions(3, STEPS))]);

    const result = await scan(cwd);

    expect(evidenceIn(result)).toHaveLength(3);
    expect(result.stderr).toBe(
      `warning: ${absent.place}0/full.jsonl is left out. The clone does not have all of it.\n`,
    );
  });

  test('an id names a session in a checkpoint', async () => {
    const [cwd, sessionId] = [checkout(), randomUUID()];
    commitCheckpoints(cwd, [checkpoint([claudeCode(STEPS, { sessionId }), claudeCode(STEPS)])]);

    const { stdout } = await harnessmith(['scan', sessionId.slice(0, 8)], { cwd });

    expect(stdout).toMatch(/\b1 session\b/);
  });
});
