import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { DAY_MS } from '../../src/core/base/time.ts';
import { asks, claudeCode, says } from '../support/transcripts.ts';
import { ADMIN_TOKEN, useWorld } from '../support/world.ts';

describe.skipIf(process.env.TEST_DATABASE_URL)('the embedded store', () => {
  const world = useWorld();

  const files = () =>
    readdirSync(world.storage.variables.DATA_DIR, { recursive: true })
      .map((name) => join(world.storage.variables.DATA_DIR, name))
      .filter((path) => statSync(path).isFile());
  const filesWith = (text) => files().filter((path) => readFileSync(path).includes(text));
  const megabytes = () => files().reduce((sum, path) => sum + statSync(path).size, 0) / 1e6;

  test('gives back the space of a session that was replaced many times', async () => {
    const repo = world.installOn({});
    const noise = () => randomBytes(600).toString('hex').replace(/.{6}/g, '$& ');
    const steps = Array.from({ length: 400 }, () => says(noise()));
    await world.sweep();
    const before = megabytes();
    await repo.upload([claudeCode(steps, { sessionId: 'growing' })]);
    // What each longer copy does to the row, without the time that reading it takes.
    const session = sql`session || '{}'`;
    for (let copy = 0; copy < 30; copy++)
      await world.store.updateTable('sessions').set({ session }).execute();
    expect(megabytes()).toBeGreaterThan(before + 10);

    await world.sweep();

    expect(megabytes()).toBeLessThan(before + 3);
    expect(await repo.rows('sessions')).toMatchObject([{ size: 400 }]);
  });

  test("has a forgotten session's text in no file after the next sweep, also across a restart", async () => {
    const repo = world.installOn({});
    await repo.upload([
      claudeCode([asks('Plan the zebra merger')], { sessionId: 'secret' }),
      claudeCode([asks('Paint the giraffe')], { sessionId: 'other' }),
    ]);
    await world.sweep();
    expect(filesWith('zebra merger')).not.toEqual([]);

    await world.api(`DELETE /repos/${repo.owner}/${repo.name}/sessions/secret`, ADMIN_TOKEN);
    await world.restart();
    await world.server.services.upkeep.tidy();

    expect(filesWith('zebra merger')).toEqual([]);
    expect(filesWith('Paint the giraffe')).not.toEqual([]);
  });

  test("has an expired session's text in no file a day later", async () => {
    const repo = world.installOn({});
    await repo.upload([claudeCode([asks('Sell the okapi')], { sessionId: 'old' })]);
    const uploadedAt = new Date(0);
    await world.store.updateTable('sessions').set({ uploadedAt }).where('id', '=', 'old').execute();
    await world.sweep();
    expect(filesWith('Sell the okapi')).not.toEqual([]);

    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY_MS, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    await world.sweep();

    expect(filesWith('Sell the okapi')).toEqual([]);
  });
});
