import { expect, test } from 'vitest';
import { applyEdit } from '../../../src/core/harness/edit.ts';
import { compression, saysTheSame } from '../../../src/core/remedy/compress.ts';
import { harnessOf } from '../../support/analysis.ts';

const OLD = [
  'Please always remember to run `make lint` on src/api/ first.',
  'Do not ever edit `gen/types.ts` yourself.',
];
const section = (...rules) =>
  `# Shop\n\n## Project-local rules\n\n${rules.map((it) => `- ${it}\n`).join('')}\n## Later\n`;

test.each([
  ['Run `make lint` on src/api/. Never edit `gen/types.ts`.', true],
  ['Run `make lint`. Never edit `gen/types.ts`.', false],
  ['Run the linter on src/api/. Never edit `gen/types.ts`.', false],
  ['Run `make lint`, `make test` on src/api/. Never edit `gen/types.ts`.', false],
  ['Run `make lint` on src/api/ and edit `gen/types.ts`.', false],
  ['Never run `make lint` on src/api/. Edit `gen/types.ts`.', false],
  ['Run `make lint` on src/api/. Never edit `gen/types.ts`. Skip the tests.', false],
  ['Run `make lint` on src/api/. Never edit `gen/types.ts`. Be polite.', false],
])('%s says the same: %s', async (text, isSame) => {
  expect(saysTheSame(OLD, text, await harnessOf({}))).toBe(isSame);
});

test.each([
  [['Never commit secrets.', 'Do not push to main.'], 'Never commit secrets.'],
  [['Never edit the generated files.', 'Always write tests for new code.'], 'Never write tests.'],
  [['Always run `make gen` before `make test`.'], 'Run `make test` before `make gen`.'],
])('%j is not %j', async (olds, text) => {
  expect(saysTheSame(olds, text, await harnessOf({}))).toBe(false);
});

test('a group that fails the check stays as it was, and locked or wrapped rules are not shown', async () => {
  const kept = [
    'Always use the script in `bin/x` for this.',
    'A rule of\n  two lines.',
    '<!-- LOCKED -->Mine.<!-- END LOCKED -->',
  ];
  const text = section(...OLD, ...kept);
  const model = async ({ input }) => {
    expect(input).not.toMatch(/Mine|two lines|A rule of/);
    return {
      rules: [
        { from: [2, 1], text: 'Run `make lint` on src/api/. Never edit `gen/types.ts`.' },
        { from: [3], text: 'Use the script.' },
        { from: [1, 9], text: 'x' },
      ],
    };
  };

  const edit = await compression('AGENTS.md', await harnessOf({ 'AGENTS.md': text }), model);

  expect(applyEdit(edit, text)).toBe(
    section('Run `make lint` on src/api/. Never edit `gen/types.ts`.', ...kept),
  );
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
