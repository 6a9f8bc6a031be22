import nock from 'nock';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { anthropicModel } from '../../src/adapters/anthropic.ts';
import { ANTHROPIC_URL, fakeAnthropic } from '../support/fake-anthropic.ts';

const ask = () =>
  anthropicModel({ apiKey: 'dummy-key', baseUrl: ANTHROPIC_URL, modelId: 'chosen' }, () => {})({
    job: 'match',
    input: 'Well?',
    answer: z.object({ count: z.number() }),
  });

test('asks for structured output, with no tools, and returns the checked answer', async () => {
  const requests = fakeAnthropic({ match: () => ({ count: 2 }) });

  expect(await ask()).toEqual({ count: 2 });
  expect(requests[0].body).toMatchObject({
    model: 'chosen',
    output_config: { format: { type: 'json_schema' } },
  });
  expect(requests[0].body.tools).toBeUndefined();
});

test.each([
  [{ stopReason: 'refusal', text: '{"count": 0}' }, 'refused', false],
  [{ stopReason: 'max_tokens', text: '{"cou' }, 'truncated', false],
  [{ stopReason: 'end_turn', text: 'Two, I think.' }, 'invalid', false],
  [{ count: 'two' }, 'invalid', false],
  [{ status: 400 }, 'rejected', false],
  [{ status: 401 }, 'unauthorised', true],
  [{ status: 429 }, 'busy', true],
  [{ status: 529 }, 'busy', true],
])('%j is the fault "%s"', async (answer, fault, isTemporary) => {
  fakeAnthropic({ match: () => answer });

  await expect(ask()).rejects.toMatchObject({ fault, isTemporary });
});

test('a connection that times out is a temporary fault', async () => {
  nock.cleanAll();
  const timeout = Object.assign(new Error('timed out'), { code: 'ETIMEDOUT' });
  nock(ANTHROPIC_URL).persist().post('/v1/messages').replyWithError(timeout);

  await expect(ask()).rejects.toMatchObject({ fault: 'unreachable', isTemporary: true });
});
