import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { withKeptAnswers } from '../../src/adapters/models/kept-answers.ts';
import { checkedAnswer, schemaOf, strictSchema } from '../../src/adapters/models/question.ts';
import { ModelError } from '../../src/core/model.ts';

const step = z.discriminatedUnion('type', [
  z.object({ type: z.literal('add'), where: z.enum(['top', 'endOfFile']).nullable() }),
  z.object({ type: z.literal('tell'), text: z.string(), note: z.string().optional() }),
]);
const NESTED = { answer: z.object({ steps: z.array(step) }) };

test("an enum's case is mended at any depth, null leaves out an optional field, and prose stays", () => {
  const steps = [
    { type: 'Add', where: 'ENDOFFILE' },
    { type: 'add', where: null },
    { type: 'TELL', text: 'Add', note: null },
  ];

  expect(checkedAnswer(NESTED, { steps }).steps).toEqual([
    { type: 'add', where: 'endOfFile' },
    { type: 'add', where: null },
    { type: 'tell', text: 'Add' },
  ]);
  expect(() => checkedAnswer(NESTED, { steps: [{ type: 'drop' }] })).toThrow('wrong shape');
});

test('a strict schema closes every object and requires every field', () => {
  const schema = strictSchema(schemaOf(NESTED));

  expect(schema.additionalProperties).toBe(false);
  expect(schema.properties.steps.items.anyOf[1]).toMatchObject({
    additionalProperties: false,
    required: ['type', 'text', 'note'],
    properties: { note: { anyOf: [{ type: 'string' }, { type: 'null' }] } },
  });
  expect(JSON.stringify(schema)).not.toContain('oneOf');
});

const QUESTION = { job: 'label', prefix: 'a', input: 'b', answer: z.object({ count: z.number() }) };

function keeping(answer = async () => ({ count: 1 })) {
  const [kept, model] = [new Map(), vi.fn(answer)];
  const shelf = { get: async (key) => kept.get(key), put: async (key, it) => kept.set(key, it) };
  const ask = ({ name = 'sonnet', ...changes } = {}) =>
    withKeptAnswers(model, name, shelf)({ ...QUESTION, ...changes });
  return { kept, model, ask };
}

test.each([
  ['nothing', {}, 1],
  ['the prompt', { job: 'retro' }, 2],
  ['the model', { name: 'opus' }, 2],
  ['the prefix', { prefix: 'c' }, 2],
  ['the input', { input: 'c' }, 2],
  ['the schema', { answer: QUESTION.answer.extend({ more: z.string().optional() }) }, 2],
])('a second question that changes %s', async (_what, changes, calls) => {
  const { model, ask } = keeping();

  await ask();
  await ask(changes);

  expect(model).toHaveBeenCalledTimes(calls);
});

test.each([
  { json: '{"count":"one"}' },
  { json: '{' },
  { fault: 'rejected' },
  { fault: 'invalid' },
  { fault: 'new' },
  null,
])('a kept %j is asked again and replaced', async (stale) => {
  const { kept, ask } = keeping();
  await ask();
  kept.set([...kept.keys()][0], stale);

  expect(await ask()).toEqual({ count: 1 });
  expect([...kept.values()]).toEqual([{ json: '{"count":1}' }]);
});

test.each([
  ['refused', 1],
  ['rejected', 2],
])('two questions that fail as "%s" cost %i', async (fault, calls) => {
  const { model, ask } = keeping(() => Promise.reject(new ModelError(fault)));

  await expect(ask()).rejects.toMatchObject({ fault });
  await expect(ask()).rejects.toMatchObject({ fault });
  expect(model).toHaveBeenCalledTimes(calls);
});

test('an invalid answer is asked for once more, and never kept', async () => {
  const { kept, model, ask } = keeping(() => Promise.reject(new ModelError('invalid')));

  await expect(ask()).rejects.toMatchObject({ fault: 'invalid' });
  expect([model.mock.calls.length, kept.size]).toEqual([2, 0]);

  model.mockRejectedValueOnce(new ModelError('invalid')).mockResolvedValueOnce({ count: 2 });
  expect(await ask()).toEqual({ count: 2 });
  expect([...kept.values()]).toEqual([{ json: '{"count":2}' }]);
});
