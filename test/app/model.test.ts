import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { scopeOf, withLog } from '../../src/app/services.ts';
import { readSettings } from '../../src/app/settings.ts';
import { ModelError } from '../../src/core/model.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { claudeCode, asks } from '../support/transcripts.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld();
const QUESTION = { job: 'label', input: 'Private.', answer: z.object({ count: z.number() }) };
const fakeLog = () => ({ info: vi.fn(), warn: vi.fn(), child: fakeLog });

test('a question is paid for once, and a stale answer is replaced', async () => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });
  await repo.upload([claudeCode([asks('Hello')])]);
  const [{ repositoryId }] = await repo.rows('sessions');
  const services = { settings: readSettings(WITH_MODEL), store: world.store, log: fakeLog() };
  const model = scopeOf(services, repositoryId).model();
  const requests = fakeAnthropic({ label: () => ({ count: 2 }) });

  await model(QUESTION);
  await world.store
    .updateTable('modelAnswers')
    .set({ answer: '{"json":"{}"}' })
    .where('repositoryId', '=', repositoryId)
    .execute();
  await model(QUESTION);

  expect(await model(QUESTION)).toEqual({ count: 2 });
  expect(requests).toHaveLength(2);
  expect(
    scopeOf({ ...services, settings: readSettings({}) }, repositoryId).model(),
  ).toBeUndefined();
});

test.each([
  ['one job', 1],
  ['several jobs', 5],
])("questions asked at once by %s stay within the day's budget", async (_who, jobs) => {
  const repo = world.installOn({ 'AGENTS.md': '# Shop\n' });
  await repo.upload([claudeCode([asks('Hello')])]);
  const settings = readSettings({ ...WITH_MODEL, DAILY_TOKEN_BUDGET: '6000' });
  const services = { settings, store: world.store, log: fakeLog() };
  const models = Array.from({ length: jobs }, () => scopeOf(services, String(repo.id)).model());
  const requests = fakeAnthropic({ label: () => ({ count: 2 }) });
  const ask = (n) => models[n % jobs]({ ...QUESTION, input: `${n} ${'word '.repeat(500)}` });

  const results = await Promise.allSettled([...Array(20).keys()].map(ask));

  const used = await repo.db.usage.inLastDays(1);
  expect(used).toBe(requests.length * 1100);
  expect(used).toBeLessThanOrEqual(6000);
  expect(requests.length).toBeGreaterThan(jobs === 1 ? 3 : 0);
  expect(new Set(results.map((it) => it.reason?.fault))).toEqual(new Set([undefined, 'budget']));
  expect(await repo.rows('usage')).toMatchObject([{ reservedTokens: 0 }]);
});

test('a slow question is logged while it is open and when it ends, without its text', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  const log = fakeLog();
  const slow = async () => {
    vi.advanceTimersByTime(90_000);
    throw new ModelError('busy');
  };

  await expect(withLog(slow, log)(QUESTION)).rejects.toThrow();
  vi.advanceTimersByTime(90_000);

  expect(log.warn.mock.calls.map(([it]) => it)).toEqual([{ job: 'label', durationMs: 60_000 }]);
  expect(log.info.mock.lastCall[0]).toEqual({ job: 'label', durationMs: 90_000, outcome: 'busy' });
});
