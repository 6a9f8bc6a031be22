import { expect, test } from 'vitest';
import { QUERIES } from '../../../src/core/ask/queries.ts';
import { historyOf } from '../../support/analysis.ts';
import { claudeCode, codex, fails, sessions, uses, works } from '../../support/transcripts.ts';

const audit = async (files, transcripts = []) =>
  QUERIES.audit.run(await historyOf(transcripts, files), {});
const contradictionsIn = async (text, others = {}) =>
  (await audit({ 'AGENTS.md': text, 'web/package.json': '{}', ...others })).data.problems
    .contradictory;

test('with no sessions, a dead reference is named once, with its places and without its line', async () => {
  const { data } = await audit({
    'package.json': '{}',
    'web/package.json': '{}',
    'web/src/app.ts': '',
    'web/AGENTS.md': 'Start at `src/main.ts`.\n\nRun `npm run e2e`.\n\nThen `npm run e2e` again.',
  });

  expect(data.problems.stale).toEqual([
    '`web/AGENTS.md:1` names `src/main.ts`, which is not in the repository at `web/src/main.ts`.',
    '`web/AGENTS.md:3` names `npm run e2e`, which is not defined in `web/package.json` or `package.json`. So does line 5.',
  ]);
});

test.each([
  ['Run `pnpm test`, not `npm test`.', 'Run `npm test`, not `pnpm test`.'],
  ['Run `pnpm test`, not `npm test`.', 'Run `npm run test` before pushing.'],
  ['Use `pnpm`, not `npm`.', 'Tests: `npm test`'],
  ['Run `pytest` with `-x`.', 'Run `pytest` without `-x`, which fails with `usage`.'],
  ['Run `pytest` with `-x`, not `-q`.', 'Run `pytest -q`.'],
  ['Run `tsc` from `web/`, not from the root.', 'Run `tsc` from the root.'],
  ['After editing, run `make fmt` before `make lint`.', 'Run `make lint` before `make fmt`.'],
  ['The file is `a.ts`, not `b.ts`.', 'The file is `b.ts`, not `a.ts`.'],
])('%s contradicts %s', async (one, other) => {
  expect(await contradictionsIn(`- ${one}\n- ${other}\n`)).toEqual([
    expect.stringMatching(/AGENTS.md:1.*AGENTS.md:2|AGENTS.md:2.*AGENTS.md:1/),
  ]);
});

test.each([
  ['Run `pnpm test`, not `npm test`.', 'Never run `npm test`.'],
  ['Run `pnpm test`, not `npm test`.', 'Run `npm test` in `web/`.'],
  ['Run `pnpm test`, not `npm test`.', 'Exception: run `npm test` on Windows.'],
  ['Use `pnpm`, not `npm`.', 'Run `npm install -g pnpm`.'],
  ['Never run `make all` on a laptop.', 'Run `make all`.'],
  ['Run `tsc` from `web/`.', 'Run `tsc` from `web`, not from the root.'],
  ['Use `pnpm`, not `npm`.', '## Web\n\nRun `npm test`.'],
])('%s does not contradict %s', async (one, other) => {
  expect(await contradictionsIn(`${one}\n\n${other}\n`)).toEqual([]);
});

test('a line contradicts a hook rule that blocks its command', async () => {
  const rules = { '.harnessmith/rules.json': '[{"id": "no-yarn", "block": "yarn"}]' };

  expect(await contradictionsIn('Run `yarn test`.', rules)).toEqual([
    '`AGENTS.md:1` asks for `yarn test`, and the hook rule `no-yarn` blocks it.',
  ]);
});

test('the cost counts imports, and not nested files or skills', async () => {
  const files = {
    'CLAUDE.md': '@docs/rules.md\n',
    'docs/rules.md': 'Be brief.\n'.repeat(899),
    'web/CLAUDE.md': 'Be kind.\n',
    '.claude/skills/ship/SKILL.md': 'Ship it.\n',
  };

  const { text, data } = await audit(files, [claudeCode([works('ls')])]);

  expect(data.alwaysLoaded[0].tokens).toBeGreaterThan(1800);
  expect(text).toMatch(
    /Each session of Claude Code starts with 900 lines, about [\d,]+ tokens, from `CLAUDE.md` and `docs\/rules.md`\./,
  );
});

test('the largest and least needed section is first', async () => {
  const filler = 'Take good care here. '.repeat(40);
  const parts = ['Tests\nRun `make test`.', 'Tone', 'Releases\nRun `make release`.'];
  const files = { 'AGENTS.md': parts.map((it) => `## ${it}\n${filler}\n`).join('') };

  const { text, data } = await audit(files, sessions(3, [works('make test')]));

  expect(data.sections.map((it) => it.sessions)).toEqual([3, null, 0]);
  expect(/### Always loaded[^#]*/.exec(text)[0]).toMatchInlineSnapshot(`
    "### Always loaded

    - Each session of Claude Code starts with 8 lines, about 620 tokens, from \`AGENTS.md\`.

    | Section | At | Tokens | Sessions |
    | --- | --- | --- | --- |
    | \`Releases\` | \`AGENTS.md:6\` | 209 | 0 of 3 |
    | \`Tone\` | \`AGENTS.md:4\` | 203 | unknown |
    | \`Tests\` | \`AGENTS.md:1\` | 208 | 3 of 3 |

    A session counts if it touched a file or ran a command that the section names. No session did for 1 section (209 tokens).

    "
  `);
});

test('an audit names the sections that Codex never sees, unless its limit is raised', async () => {
  const text = `# Shop\n${`${'é'.repeat(511)}.\n`.repeat(33)}## Releases\nBe careful.\n`;
  const raised = { '.codex/config.toml': 'project_doc_max_bytes = 65_536\n' };
  const ask = async (files) =>
    (await audit({ 'AGENTS.md': text, ...files }, [codex([works('ls')])])).data;

  const data = await ask({});

  expect(data.problems.neverLoaded).toEqual([
    'Codex reads 32 KiB, so it never sees `AGENTS.md:34` or what follows: the end of `Shop` and `Releases`.',
  ]);
  expect(data.sections.map((it) => it.agents)).toEqual([['codex'], []]);
  expect((await ask(raised)).problems.neverLoaded).toEqual([]);
});

test('a failure rate stands beside its own denominator', async () => {
  const denied = uses(
    'Bash',
    { command: 'rm a' },
    "The user doesn't want to proceed with this tool use.",
  );
  const history = await historyOf([claudeCode([works('ls'), fails('make', 'Error 1'), denied])]);

  for (const query of [QUERIES.audit, QUERIES.tools])
    expect((await query.run(history, {})).text).toContain('| 3 | 50% (1 of 2 with a result) |');
});
