import { readFileSync } from 'node:fs';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld({ RETENTION_DAYS: '36500' });

test("release 0.1's store opens whole: its sessions, token, decisions, effect and retrospective", async () => {
  const dump = readFileSync('test/fixtures/release-0.1.sql', 'utf8');
  await sql.raw(`drop schema harnessmith cascade; ${dump}`).execute(world.store);
  await world.restart();
  const repo = Object.assign(
    world.installOn({
      'AGENTS.md': 'Run `pnpm test`.\n',
      '.github/harnessmith.yml': 'history: team',
    }),
    { id: 4242, name: 'shop' },
  );
  const ask = async (query, input) =>
    (await (await world.api(`POST /repos/acme/shop/history/${query}`, 'hsm_sample', input)).json())
      .text;

  await repo.upload(sessions(1, failsThenWorks('python seed.py', 'python3 seed.py')));

  expect(repo.pulls).toEqual([]);
  expect(await ask('status', {})).toMatch(
    /\*\*7 sessions\*\* and \*\*1 CI failure\*\*[^]*declined, #2[^]*merged, #1[^]*3 of 3 \| 0 of 3 \| too early/,
  );
  expect(await ask('show', { session: 'seed1', line: 3 })).toContain('python: command not found');
  expect(await ask('retro', {})).toContain('Since the last retrospective');
});
