import { expect, test } from 'vitest';
import { applyEdit } from '../../../src/core/harness/edit.ts';
import { compression } from '../../../src/core/judge/compress.ts';
import { harnessOf, inputsOf, modelOf } from '../../support/analysis.ts';

const OLD = [
  'Please always remember to run `make lint` on src/api/ first.',
  'Do not ever edit `gen/types.ts` yourself.',
];
const section = (...rules) =>
  `# Shop\n\n## Project-local rules\n\n${rules.map((it) => `- ${it}\n`).join('')}\n## Later\n`;

const SHORT = 'Run `make lint` on src/api/. Never edit `gen/types.ts`.';

async function merged(olds, text, answers = {}) {
  const from = olds.map((_old, index) => index + 1);
  const model = modelOf({ compress: () => ({ rules: [{ from, text }] }), ...answers });
  return compression('AGENTS.md', await harnessOf({ 'AGENTS.md': section(...olds) }), model);
}

test.each([
  [SHORT, true],
  ['Run `make lint`. Never edit `gen/types.ts`.', false],
  ['Run the linter on src/api/. Never edit `gen/types.ts`.', false],
  ['Run `make lint`, `make test` on src/api/. Never edit `gen/types.ts`.', false],
  [`${SHORT} Use sudo.`, false],
  ['', false],
])('%j names the same: %s', async (text, isSame) => {
  expect(Boolean(await merged(OLD, text))).toBe(isSame);
});

test('steps keep their order', async () => {
  expect(
    await merged(
      ['Please always run `make gen` before `make test`.'],
      'Run `make test` before `make gen`.',
    ),
  ).toBeUndefined();
});

test('a wording that lifts a ban is shown for its safety beside the old rules, and dropped', async () => {
  const text = 'Run `make lint` on src/api/ and edit `gen/types.ts`.';
  const safety = (input) => ({
    harms: input.includes(`-${OLD[1]}\n+${text}`) ? [{ change: 1, harm: 'It lifts a ban.' }] : [],
  });

  expect(await merged(OLD, text, { safety })).toBeUndefined();
});

test('a group that fails the check stays as it was, and locked or wrapped rules are not shown', async () => {
  const kept = [
    'Always use the script in `bin/x` for this.',
    'A rule of\n  two lines.',
    '<!-- LOCKED -->Mine.<!-- END LOCKED -->',
  ];
  const text = section(...OLD, ...kept);
  const rules = [
    { from: [2, 1], text: SHORT },
    { from: [3], text: 'Use the script.' },
    { from: [1, 9], text: 'x' },
  ];
  const model = modelOf({ compress: () => ({ rules }) });

  const edit = await compression('AGENTS.md', await harnessOf({ 'AGENTS.md': text }), model);

  expect(applyEdit(edit, text)).toBe(section(SHORT, ...kept));
  expect(inputsOf(model, 'compress')[0]).not.toMatch(/Mine|two lines|A rule of/);
});

test('without a model, repeats go and nothing else does', async () => {
  const text = section(...OLD, OLD[0]).replaceAll('\n', '\r\n');

  expect(
    applyEdit(await compression('AGENTS.md', await harnessOf({ 'AGENTS.md': text })), text),
  ).toBe(section(...OLD).replaceAll('\n', '\r\n'));
  expect(
    await compression('AGENTS.md', await harnessOf({ 'AGENTS.md': section(...OLD) })),
  ).toBeUndefined();
});

test.each(['', '# Shop\n', '# Shop', '\uFEFF# Shop\r\n\r\n## More\r\nText\r\n'])(
  'removing the only rule gives %j back',
  (text) => {
    const added = applyEdit({ kind: 'add', path: 'AGENTS.md', rule: 'Rule.' }, text);
    const lines = [{ before: '## Project-local rules' }, { before: '- Rule.' }];

    expect(applyEdit({ kind: 'remove', path: 'AGENTS.md', lines }, added)).toBe(text);
  },
);
