import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { modelFor, withLog } from '../../src/app/model.ts';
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
  const model = modelFor(services, repositoryId);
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
  expect(modelFor({ settings: readSettings({}) }, repositoryId)).toBeUndefined();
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
