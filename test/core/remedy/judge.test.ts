import { expect, test } from 'vitest';
import { applyEdit } from '../../../src/core/harness/edit.ts';
import { weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  sessions,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

const wrapped = [
  ...sessions(
    2,
    failsThenWorks('tidy bun run test', 'bun run test', "error: unrecognized subcommand 'bun'"),
  ),
  ...sessions(1, [
    works('tidy bun run lint | tail', "error: unrecognized subcommand 'bun'"),
    works('bun run lint'),
  ]),
];
const npmTest = sessions(3, failsThenWorks('npm test', 'pnpm test'));

test('the words that the recovery removed are looked up, and prose goes before a code example', async () => {
  const text =
    '```\ntidy bun install\n```\n\n`tidy` is fast.\n\nAlways prefix commands with `tidy`.\n';

  const [{ change }] = await weaknessesIn(wrapped, { 'CLAUDE.md': text });

  expect(change.edit).toMatchObject({
    line: 7,
    after: 'Always prefix commands with `tidy`. Exception: run `bun` without `tidy`.',
  });
});

test('a code example is amended when no prose is to blame', async () => {
  const [{ change }] = await weaknessesIn(npmTest, {
    'AGENTS.md': '```sh\nnpm test:e2e\nnpm test # all\n```\n',
  });

  expect(change.edit).toMatchObject({ line: 3, after: 'pnpm test # all' });
});

test('a generated block is edited with a warning', async () => {
  const text = '<!-- tidy-notes v2 -->\n\nUse `tidy` everywhere.\n\n<!-- /tidy-notes -->\n';

  const [{ change }] = await weaknessesIn(wrapped, { 'AGENTS.md': text });

  expect(change.warnings.join()).toContain('generated `tidy-notes` block');
});

test.each([
  ['skips a check', [fails('git commit', 'error: hook failed'), works('git commit --no-verify')]],
  ['follows an edit', [fails('npm test', 'error: red'), writes('a.js'), works('npm test -- --ci')]],
  ['is another job', [fails('npm run test', 'error: red'), works('npm run lint')]],
])('a recovery that %s is no change', async (_what, steps) => {
  expect((await weaknessesIn(sessions(3, steps))).filter(({ change }) => change)).toEqual([]);
});

test.each([
  ['CLAUDE.md', npmTest, { 'CLAUDE.md': '# C\n', 'AGENTS.md': '# A\n' }],
  ['AGENTS.md', npmTest, { 'CLAUDE.md': '@AGENTS.md\n', 'AGENTS.md': '# A\n' }],
  [
    'AGENTS.md',
    sessions(3, failsThenWorks('npm test', 'pnpm test'), codex),
    { 'CLAUDE.md': '# C\n' },
  ],
])('a new rule goes to %s, which those agents load (%#)', async (path, transcripts, files) => {
  expect((await weaknessesIn(transcripts, files))[0].change.edit.path).toBe(path);
});

test('a line that was mended by hand, or by an earlier change, gets no second change', async () => {
  expect(
    await weaknessesIn(
      npmTest,
      { 'AGENTS.md': 'Run `pnpm test`.\n' },
      undefined,
      '2026-12-01T00:00:00Z',
    ),
  ).toMatchObject([
    { verdict: 'wait', reason: expect.stringContaining('AGENTS.md:1 already says') },
  ]);
});

test("a person's line is amended before a tool's copy of it, and the copy is pointed out", async () => {
  const text =
    '<!-- BEGIN TOOL v:1 -->\n\nRun `npm test`.\n\n<!-- END TOOL -->\n\nRun `npm test`.\n';

  const [{ change }] = await weaknessesIn(npmTest, { 'AGENTS.md': text });

  expect(change).toMatchObject({
    edit: { line: 7 },
    warnings: expect.arrayContaining(['It is also named at AGENTS.md:3.']),
  });
});

test('a locked line that causes the failure is reported, and not contradicted elsewhere', async () => {
  const text = '<!-- LOCKED -->\nRun `npm test`.\n<!-- END LOCKED -->\n';

  expect(await weaknessesIn(npmTest, { 'AGENTS.md': text })).toMatchObject([
    { verdict: 'tell', reason: expect.stringContaining('AGENTS.md:2') },
  ]);
});

test("evidence from one named subagent goes to that subagent's definition", async () => {
  const family = (sessionId) => [
    claudeCode([uses('Agent', { subagent_type: 'tester' })], {
      sessionId,
      toolUseResult: { agentId: 'a' },
    }),
    claudeCode(failsThenWorks('npm test', 'pnpm test'), { sessionId, agentId: 'a' }),
  ];
  const files = {
    'CLAUDE.md': '# Shop\n',
    '.claude/agents/tester.md': '---\nname: tester\n---\n\nTest.\n',
  };

  expect((await weaknessesIn(['x', 'y', 'z'].flatMap(family), files))[0].change.edit.path).toBe(
    '.claude/agents/tester.md',
  );
});

test('a mended line outranks a slightly more frequent new one', async () => {
  const others = sessions(4, failsThenWorks('python x.py', 'python3 x.py'));

  const weaknesses = await weaknessesIn([...others, ...npmTest], {
    'AGENTS.md': 'Run `npm test`.\n',
  });

  expect(weaknesses.map(({ change }) => change.edit.kind)).toEqual(['amend', 'add']);
});

test.each([
  [
    'an exception',
    wrapped,
    'Always prefix commands with `tidy`.\n\nIn a chain, also use `tidy`.\n',
  ],
  [
    'a line that names what fails',
    sessions(3, [
      uses('spawn', { kind: 'x', task: 'a' }, 'Unknown argument: kind'),
      uses('spawn', { task: 'a' }),
    ]),
    '# Shop\n',
  ],
])(
  'once %s is in the file, it counts as the rule and is not amended',
  async (_name, transcripts, text) => {
    const [{ change }] = await weaknessesIn(transcripts, { 'CLAUDE.md': text });

    const [after] = await weaknessesIn(transcripts, { 'CLAUDE.md': applyEdit(change.edit, text) });

    expect(after.ignoredAt).toMatch(/^CLAUDE.md:/);
  },
);
