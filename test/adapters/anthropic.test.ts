import nock from 'nock';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { anthropicModel } from '../../src/adapters/anthropic.ts';
import { withKeptAnswers } from '../../src/adapters/models/kept-answers.ts';
import { ANTHROPIC_URL, asStream, eventsOf, fakeAnthropic } from '../support/fake-anthropic.ts';
import { loopback } from '../support/loopback.ts';

const SETTINGS = {
  provider: 'anthropic',
  apiKey: 'dummy-key',
  baseUrl: ANTHROPIC_URL,
  modelId: 'chosen',
};
const QUESTION = { job: 'label', input: 'Well?', answer: z.object({ count: z.number() }) };

const ask = ({ onUsage = () => {}, timeLimitMs, baseUrl = ANTHROPIC_URL, ...question } = {}) =>
  anthropicModel({ ...SETTINGS, baseUrl }, onUsage, timeLimitMs)({ ...QUESTION, ...question });

test('asks for structured output, with no tools, and returns the checked answer', async () => {
  const requests = fakeAnthropic({ label: () => ({ count: 2 }) });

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
  [{ status: 400 }, 'rejected', true],
  [{ status: 413 }, 'oversized', false],
  [{ status: 401 }, 'unauthorised', true],
  [{ status: 429 }, 'busy', true],
  [{ status: 529 }, 'busy', true],
])('%j is the fault "%s"', async (answer, fault, isTemporary) => {
  fakeAnthropic({ label: () => answer });

  await expect(ask()).rejects.toMatchObject({ fault, isTemporary });
});

test('a connection that times out is a temporary fault', async () => {
  nock.cleanAll();
  const timeout = Object.assign(new Error('timed out'), { code: 'ETIMEDOUT' });
  nock(ANTHROPIC_URL).persist().post('/v1/messages').replyWithError(timeout);

  await expect(ask()).rejects.toMatchObject({ fault: 'unreachable', isTemporary: true });
});

test('streams, marks the prompt and the prefix for caching, and counts cached tokens', async () => {
  const requests = fakeAnthropic({ label: () => ({ count: 2 }) });
  const onUsage = vi.fn();

  await ask({ prefix: 'Shared.', onUsage });

  const { stream, system, messages } = requests[0].body;
  const cached = { type: 'text', cache_control: { type: 'ephemeral' } };
  expect({ stream, system }).toMatchObject({ stream: true, system: [cached] });
  expect(messages[0].content).toEqual([
    { ...cached, text: 'Shared.' },
    { type: 'text', text: 'Well?' },
  ]);
  expect(onUsage.mock.calls).toEqual([[{ inputTokens: 1000, outputTokens: 100 }]]);
});

test("a 400 shows the API's message, redacted and short", async () => {
  const said = `Your credit balance is too low.\nKey sk-ant-api03-${'aB3'.repeat(30)} ${'so '.repeat(200)}`;
  fakeAnthropic({ label: () => ({ status: 400, message: said }) });

  const { message } = await ask().catch((error) => error);

  expect(message).toContain('rejected the request: Your credit balance is too low. Key');
  expect(message).not.toContain('aB3');
  expect(message.length).toBeLessThan(560);
});

test.each([
  [{ status: 402 }, 'rejected', 1],
  [{ status: 403 }, 'unauthorised', 1],
  [{ status: 404 }, 'unauthorised', 1],
  [{ status: 429, details: { error_code: 'enforced_spend_limit_reached' } }, 'rejected', 1],
  [{ status: 429, details: { error_code: 'contract_spend_limit_reached' } }, 'rejected', 1],
  [{ status: 429, details: { error_code: 'ramp_limit_exceeded' } }, 'busy', 3],
])('%j is "%s" with its message, after %i tries', async (answer, fault, tries) => {
  const requests = fakeAnthropic({ label: () => ({ ...answer, message: 'See the Console.' }) });

  await expect(ask()).rejects.toMatchObject({
    fault,
    message: expect.stringContaining(': See the Console.'),
  });
  expect(requests).toHaveLength(tries);
});

test('the answer is the last text block', async () => {
  const [start, ...rest] = eventsOf({ count: 2 });
  const events = [
    start,
    ...eventsOf({ count: 'two' }).slice(1, 4),
    ...rest.map((it) => ('index' in it ? { ...it, index: 1 } : it)),
  ];
  const { url } = await loopback((_request, response) => response.end(asStream(events)));

  expect(await ask({ baseUrl: url })).toEqual({ count: 2 });
});

function keeping() {
  const kept = new Map();
  const shelf = { get: async (key) => kept.get(key), put: async (key, it) => kept.set(key, it) };
  return withKeptAnswers(() => ask(), 'chosen', shelf);
}

test('a refusal gives its reason, also when it is a kept one', async () => {
  const stopDetails = { type: 'refusal', category: 'cyber', explanation: 'It may enable harm.' };
  const requests = fakeAnthropic({ label: () => ({ stopReason: 'refusal', stopDetails }) });
  const model = keeping();

  await expect(model(QUESTION)).rejects.toThrow('answer: cyber: It may enable harm.');
  await expect(model(QUESTION)).rejects.toThrow('answer: cyber: It may enable harm.');
  expect(requests).toHaveLength(1);
});

test('an answer whose schema was not enforced is discarded, tried again and never kept', async () => {
  const failed = { stopReason: 'schema_enforcement_failed', text: '{"count": 1}' };
  const answers = [failed, failed, failed, { count: 2 }];
  fakeAnthropic({ label: () => answers.shift() });
  const model = keeping();

  await expect(model(QUESTION)).rejects.toMatchObject({ fault: 'invalid' });
  expect(await model(QUESTION)).toEqual({ count: 2 });
});

const START = asStream(eventsOf({}).slice(0, 2));
const OVERLOAD = asStream([{ type: 'error', error: { type: 'overloaded_error' } }]);

test.each([
  ['stalls', 'unreachable', (response) => response.write(START)],
  ['ends early', 'unreachable', (response) => response.end(START)],
  ['ends in an error', 'busy', (response) => response.end(START + OVERLOAD)],
])('a stream that %s is "%s", and its tokens count', async (_what, fault, respond) => {
  const { url } = await loopback((_request, response) => respond(response));
  const onUsage = vi.fn();

  await expect(ask({ baseUrl: url, timeLimitMs: 1500, onUsage })).rejects.toMatchObject({ fault });
  expect(onUsage).toHaveBeenCalledOnce();
});

test('the time limit covers the wait for a retry', async () => {
  const { url } = await loopback((_request, response) =>
    response.writeHead(429, { 'retry-after': '3600' }).end(),
  );

  await expect(ask({ baseUrl: url, timeLimitMs: 300 })).rejects.toMatchObject({
    fault: 'unreachable',
  });
});
