import { expect, test } from 'vitest';
import { applyEdit, partsOf } from '../../../src/core/harness/edit.ts';
import { appendToList } from '../../../src/core/harness/json-edit.ts';
import { filesLoadedBy } from '../../../src/core/harness/loading.ts';
import { harnessOf, weaknessesIn } from '../../support/analysis.ts';
import { ruling } from '../../support/answers.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  sessions,
  works,
} from '../../support/transcripts.ts';

const FILES = {
  'CLAUDE.md':
    'See @docs/règles.md, and (@notes.txt). Not `@a.md`, me@b.md or @../out.md.\n\n```\n@c.md\n```\n',
  '.claude/CLAUDE.md': '',
  '.claude/rules/all.md': '',
  '.claude/rules/web.md': '---\npaths:\n  - web/**\n---\n',
  '.github/instructions/all.instructions.md': '---\napplyTo: "**"\n---\n',
  '.github/instructions/go.instructions.md': '---\napplyTo: "**/*.go"\n---\n',
  ...Object.fromEntries(
    ['docs/règles.md', 'notes.txt', 'a.md', 'b.md', 'c.md'].map((it) => [it, '']),
  ),
};
const IMPORTED = ['docs/règles.md', 'notes.txt'];

test.each([
  ['claude-code', ['CLAUDE.md', '.claude/CLAUDE.md', '.claude/rules/all.md', ...IMPORTED]],
  [
    'copilot',
    ['CLAUDE.md', '.claude/rules/all.md', '.github/instructions/all.instructions.md', ...IMPORTED],
  ],
  ['codex', []],
])('%s loads %j at the start', async (agent, paths) => {
  expect(filesLoadedBy(agent, await harnessOf(FILES))).toEqual(paths);
});

const npmTest = sessions(3, failsThenWorks('npm test', 'pnpm test'));
const editFor = async (files, transcripts = npmTest, answers?) =>
  (await weaknessesIn(transcripts, files, answers))[0].change.edit;

test('an imported package.json is never amended', async () => {
  const files = { 'CLAUDE.md': '@package.json\n', 'package.json': '{\n"ci": "run `npm test`"\n}' };
  expect(await editFor(files)).toMatchObject({ kind: 'add', path: 'CLAUDE.md' });
});

test.each(['.claude/skills/release/SKILL.md', '.claude/commands/release.md'])(
  'a step of %s is amended there',
  async (path) => {
    expect(
      await editFor({ 'CLAUDE.md': '# Shop\n', [path]: '1. Run `npm test`.\n' }),
    ).toMatchObject({ kind: 'amend', path });
  },
);

const MONOREPO = {
  'AGENTS.md': '# Shop\n',
  'web/package.json': '{}',
  'web/gen/api.ts': '',
  'web/AGENTS.md': '# Web\n',
};
const ABOUT_FILES = 'Leave `web/gen/` as it is.';

test.each([
  ['web/AGENTS.md', claudeCode, {}, ['web/AGENTS.md']],
  ['web/AGENTS.md', claudeCode, { 'CLAUDE.md': '@AGENTS.md\n' }, ['AGENTS.md']],
  ['web/AGENTS.md', codex, {}, ['AGENTS.md']],
  ['', claudeCode, {}, ['AGENTS.md']],
])(
  'a line meant for %j goes where the agent will load it (%#)',
  async (addTo, agent, more, paths) => {
    const transcripts = sessions(3, failsThenWorks('npm test', 'pnpm test'), agent);
    const editor = ruling({ add: ABOUT_FILES, addTo });

    const edit = await editFor({ ...MONOREPO, ...more }, transcripts, { editor });

    expect(partsOf(edit).map(({ path }) => path)).toEqual(paths);
  },
);

test("a package's own line is amended where agents failed in that package", async () => {
  const inWeb = sessions(3, [
    fails('cd web && npm test', 'npm: command not found'),
    works('cd web && pnpm test'),
  ]);
  expect(await editFor({ ...MONOREPO, 'web/AGENTS.md': 'Run `npm test`.\n' }, inWeb)).toMatchObject(
    { kind: 'amend', path: 'web/AGENTS.md' },
  );
});

test('in a file with mixed line ends, every line keeps its own', () => {
  const add = { kind: 'add', rule: 'B.' };
  expect(applyEdit(add, 'Hi\r\n\n## Project-local rules\n\n- A.\n')).toBe(
    'Hi\r\n\n## Project-local rules\n\n- A.\n- B.\n',
  );
  expect(appendToList('{\r\n  "a": [\n    1\n  ]\n}', ['a'], [])).toBe(
    '{\r\n  "a": [\n    1,\n    []\n  ]\n}',
  );
});

const FALLBACK = {
  '.codex/config.toml': 'project_doc_fallback_filenames = [\n  "CLAUDE.md", # "X.md"\n]',
};

test.each([
  [codex, { 'CLAUDE.md': '# Shop\n', ...FALLBACK }, 'CLAUDE.md', '# Shop\n'],
  [codex, { 'CLAUDE.md': '# Shop\n' }, 'AGENTS.md', 'Read `CLAUDE.md` first'],
  [claudeCode, { 'AGENTS.md': '# Shop\n', 'CLAUDE.local.md': '' }, 'CLAUDE.md', '@AGENTS.md\n'],
  [claudeCode, { '.claude/AGENTS.md': '# Shop\n' }, '.claude/AGENTS.md', '# Shop\n'],
])(
  'a new rule reaches its agent, and hides no file from another (%#)',
  async (agent, files, path, opening) => {
    const edit = await editFor(files, sessions(3, failsThenWorks('npm test', 'pnpm test'), agent));

    expect(partsOf(edit).map((it) => it.path)).toEqual([path]);
    expect(applyEdit(edit, files[path]).slice(0, opening.length)).toBe(opening);
  },
);

test('a new rule stays within the limit that the repository sets for Codex', async () => {
  const text = `# Shop\n\n## Style\n\n${'Be brief.\n'.repeat(200)}`;
  const files = { 'AGENTS.md': text, '.codex/config.toml': 'project_doc_max_bytes = 1024\n' };

  const edit = await editFor(files, sessions(3, failsThenWorks('npm test', 'pnpm test'), codex));

  expect(applyEdit(edit, text).slice(0, 1024)).toContain('pnpm test');
});

test.each([
  ['"AGENTS.md"', ['AGENTS.md']],
  ['["AGENTS.md", "GEMINI.md"]', ['AGENTS.md', 'GEMINI.md']],
  ['7', ['GEMINI.md']],
])('told to load %s, Gemini CLI loads %j', async (names, paths) => {
  const settings = { '.gemini/settings.json': `{"context": {"fileName": ${names}}}` };
  const harness = await harnessOf({ 'AGENTS.md': '', 'GEMINI.md': '', ...settings });

  expect(filesLoadedBy('gemini', harness)).toEqual(paths);
});
