import { expect, test } from 'vitest';
import { loadedSections, sectionsIn, sessionCounter } from '../../../src/core/harness/sections.ts';
import { harnessOf, historyOf } from '../../support/analysis.ts';
import { claudeCode, works, writes } from '../../support/transcripts.ts';

const TEXT = [
  ['---', 'owner: shop', '---'],
  ['Shop', '====', ''],
  ['## Tests ##', '```sh', '# all of them', 'make test', '```', '> # Quoted', ''],
  ['Releases', '--------', 'Tag it.'],
]
  .flat()
  .join('\n');

test.each([
  ['plain', TEXT],
  ['with CRLF and a byte-order mark', `\uFEFF${TEXT.replaceAll('\n', '\r\n')}\r\n`],
])('a file is cut at its headings, and no byte is lost: %s', (_name, text) => {
  const sections = sectionsIn('AGENTS.md', text);

  expect(sections.map((it) => [it.heading, it.level, it.line, it.lastLine])).toEqual([
    ['', 0, 1, 3],
    ['Shop', 1, 4, 6],
    ['Tests', 2, 7, 13],
    ['Releases', 2, 14, 16],
  ]);
  expect(sections.map((it) => it.text).join('')).toBe(text.replace('\uFEFF', ''));
});

test('a section has the agents that load it, also by an import', async () => {
  const harness = await harnessOf({
    'CLAUDE.md': '@AGENTS.md\n',
    'AGENTS.md': '# Shop\n@tasks.yml\n',
    'tasks.yml': '# one\n# two\n',
    'web/AGENTS.md': '# Web\n',
  });

  const sections = loadedSections(['claude-code', 'codex'], [], harness);

  expect(sections.map((it) => [it.file, it.heading, it.agents])).toEqual([
    ['CLAUDE.md', '', ['claude-code']],
    ['AGENTS.md', 'Shop', ['claude-code', 'codex']],
    ['tasks.yml', '', ['claude-code']],
  ]);
});

test.each([
  ['Prices are in `src/money.ts`.', 2],
  ['Prices are in **money.ts**.', 2],
  ['Keep `src/` tidy.', 3],
  ['Number each `*.sql`.', 1],
  ['See docs/guide.md.', 0],
  ['Run `pnpm run lint`.', 1],
  ['Use `pytest`.', 1],
  ['Run `terraform apply`.', 0],
  ['```sh\n$ terraform apply # with care\n```', 0],
  ['Run `python scripts/seed.py`.', 0],
  ['Use `import type`, and/or read https://example.com/src/money.ts.', null],
])('the sessions that needed %j are %s', async (text, count) => {
  const paths = ['src/money.ts', 'src/cart.ts', 'db/001.sql', 'docs/guide.md', 'scripts/seed.py'];
  const steps = [
    [writes('src/money.ts'), writes('src/money.ts'), works('bash -c "pnpm lint --fix"')],
    [works('cat /srv/shop/src/money.ts'), works('uv run pytest -q'), works('python other.py')],
    [writes('src/cart.ts'), works('cd db && cat 001.sql'), works('pnpm test')],
  ];
  const { sessions, harness } = await historyOf(
    steps.map((it) => claudeCode(it)),
    Object.fromEntries(paths.map((it) => [it, ''])),
  );

  expect(sessionCounter(sessions, harness)(text)).toBe(count);
});
