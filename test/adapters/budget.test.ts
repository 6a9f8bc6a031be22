import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { withinBudget } from '../../src/adapters/models/budget.ts';
import { ModelError } from '../../src/core/model.ts';

test('when a question runs out of time, those in line are not sent, and all reservations end', async () => {
  const release = vi.fn();
  const late = vi.fn(() => Promise.reject(new ModelError('unreachable')));
  const model = withinBudget(late, { limit: 1e6, reserve: async () => release });
  const ask = () => model({ job: 'label', input: 'Well?', answer: z.object({}) });

  const results = await Promise.allSettled(Array.from({ length: 20 }, ask));

  expect(results.map(({ reason }) => reason.fault)).toEqual(Array(20).fill('unreachable'));
  expect([late.mock.calls.length, release.mock.calls.length]).toEqual([4, 4]);
});
