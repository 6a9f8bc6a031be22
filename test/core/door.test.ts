import { expect, test } from 'vitest';
import { assembled, toModel, toRepository } from '../../src/core/door.ts';
import { checkRunOf } from '../../src/core/report/check-run.ts';

const sourceOf = (text, ...redact) => ({
  files: new Map([['AGENTS.md', text]]),
  settings: { redact },
});
const RUN = '[run](https://github.example/acme/zebra/actions/runs/1)';

test('an example in the instructions does not switch off its pattern', () => {
  expect(toRepository('No CUST-4711', sourceOf('Such as CUST-0000', 'CUST-????'))).not.toContain(
    '4711',
  );
});

test('only a link to a page on GitHub keeps a word to redact, and none on the way to the model', async () => {
  const source = sourceOf('', 'zebra');

  expect(toRepository('[log](https://zebra.example/x)', source)).not.toContain('zebra');
  expect(toRepository(RUN, source)).toBe(RUN);
  expect(await toModel(async ({ input }) => input, source)({ input: RUN })).not.toContain('zebra');
});

test('a check run holds no word to redact', () => {
  const { summary } = checkRunOf(['zebra.md is too long.'], [], sourceOf('', 'zebra')).output;

  expect(summary).toMatch(/redacted.* is too long/);
});

test('no line can be slipped in among those that have passed', () => {
  const text = 'A note\r\n\nOurs\n\n<!-- harnessmith-state: e30= -->';

  expect(assembled(text, 'Ours', 'A note')).toBe(text);
  expect(() => assembled(text, 'Ours')).toThrow('has not passed');
});
