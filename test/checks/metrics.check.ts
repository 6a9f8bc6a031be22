import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { failsThenWorks, sessions } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

const world = useWorld();

test('promtool accepts the metrics', async () => {
  await world.installOn({}).upload(sessions(2, failsThenWorks('npm test', 'pnpm test')));
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const input = await (await fetch(`${world.server.url}/metrics`, { headers })).text();

  const { status, stderr } = spawnSync('promtool', ['check', 'metrics'], {
    input,
    encoding: 'utf8',
  });

  expect(input).toContain('harnessmith_tool_errors_ratio{');
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});
