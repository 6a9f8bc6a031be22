import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse } from '../../../src/core/analyse.ts';
import { groupFindings } from '../../../src/core/causes/groups.ts';
import { shortHash } from '../../../src/core/base/text.ts';
import { NO_MEMORY, sharesCause } from '../../../src/core/causes/identity.ts';
import { detect } from '../../../src/core/findings/detect.ts';
import { harnessOf, weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  read,
  sessions,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

const npmTest = failsThenWorks('npm test', 'pnpm test');
const copied = npmTest.map((step, index) => ({ ...step, id: `toolu_0123456789abcdefghi${index}` }));
const remembering = (knownCauses) => ({ knownCauses, aliases: [] });
const finding = (cause, id, extra = {}) => ({
  foundBy: 'model',
  cause,
  description: cause,
  quote: cause,
  line: 1,
  session: { id, rootId: id },
  ...extra,
});

test("the detectors' weaknesses do not depend on the order of sessions or findings", async () => {
  const all = await Promise.all(
    [
      ...sessions(3, npmTest),
      ...sessions(2, copied),
      ...sessions(2, [fails('npm test', 'npm: command not found'), works('yarn test')], codex),
      ...sessions(3, [
        fails('make lint', 'Diff in a.rs:3'),
        works('cargo fmt'),
        fails('./sync', 'error: locked'),
      ]),
    ].map(read),
  );
  const harness = await harnessOf({ 'AGENTS.md': 'Run `npm test`.\n' });
  const findings = all.flatMap(detect);
  const expected = await analyse({ origins: all, sessions: all, findings, harness });
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });

  expect(expected.weaknesses).toHaveLength(3);
  await fc.assert(
    fc.asyncProperty(shuffled(all), shuffled(findings), async (sessions, findings) => {
      const { weaknesses } = await analyse({ origins: sessions, sessions, findings, harness });
      expect(weaknesses).toEqual(expected.weaknesses);
    }),
    { numRuns: 50 },
  );
});

test("a resumed session's copied calls count once, and its own later calls are kept in the family", async () => {
  const transcripts = [
    claudeCode(copied),
    claudeCode([...copied, ...npmTest]),
    claudeCode(npmTest),
  ];

  expect(await weaknessesIn(transcripts)).toMatchObject([{ sources: 2, findings: { length: 3 } }]);
});

test('sessions that merely number their calls alike stay independent', async () => {
  const numbered = npmTest.map((step, index) => ({ ...step, id: `call_${index}` }));

  expect(await weaknessesIn(sessions(3, numbered))).toMatchObject([{ sources: 3 }]);
});

test("a subagent's subagent belongs to the root", async () => {
  const spawned = (id, parent_thread_id) => codex(npmTest, { id, parent_thread_id });

  expect(await weaknessesIn([spawned('a'), spawned('b', 'a'), spawned('c', 'b')])).toMatchObject([
    { sources: 1 },
  ]);
});

test("the model's and a detector's findings about the same calls are one, under the older id", () => {
  const detected = ['a', 'b'].map((id) =>
    finding('zzz', id, { foundBy: 'failure', callId: 'call', differences: [], formerCauses: [] }),
  );
  const worded = [
    finding('model x', 'a', { callId: 'call' }),
    finding('model x', 'b', { callId: 'call' }),
    finding('model x', 'c'),
  ];
  const known = [{ cause: 'zzz' }, { cause: 'model x' }];

  expect(groupFindings([...worded, ...detected], remembering(known))).toMatchObject([
    {
      id: groupFindings(detected, NO_MEMORY)[0].id,
      causes: ['model x', 'zzz'],
      findings: [{ foundBy: 'failure' }, { foundBy: 'failure' }, { foundBy: 'model' }],
    },
  ]);
});

test('paraphrases that release 0.1 has stored stay joined', () => {
  const findings = ['a', 'b', 'c'].map((id) => finding(`model ${id}`, id));
  const memory = remembering([{ cause: 'model a' }, { cause: 'model b', sameAs: 'model a' }]);

  expect(groupFindings(findings, memory).map(({ sources }) => sources)).toEqual([2, 1]);
});

const sourcesOf = async (transcripts) =>
  (await weaknessesIn(transcripts)).map(({ sources }) => sources);
const thrice = (command, error) => sessions(3, [fails(command, error, 127)]);

test('missing programs are a weakness each', async () => {
  const transcripts = ['python3', 'sqlite3', 'k9s'].flatMap((it) =>
    thrice(`${it} a`, `bash: ${it}: command not found`),
  );

  expect(await sourcesOf(transcripts)).toEqual([3, 3, 3]);
});

test('a program that is missing under three shells is one weakness', async () => {
  const errors = [
    'zsh: command not found: python',
    'bash: line 1: python: command not found',
    "'python' is not recognized as a command",
  ];

  expect(await sourcesOf(errors.map((it) => claudeCode([fails('python a.py', it)])))).toEqual([3]);
});

test('errors in different languages are one weakness when the same thing cures them', async () => {
  const cured = (error) => claudeCode([fails('make docs', error), works('make -C site docs')]);

  expect(
    await sourcesOf(
      ['Keine Regel dafür', 'Aucune règle pour cela', 'Nessuna regola qui'].map(cured),
    ),
  ).toEqual([3]);
});

test('an error is the same whatever its paths, ids and numbers, and differs by its code', async () => {
  const failure = (code, n) =>
    claudeCode([fails('./sync', `error: ${code} at /tmp/${n}/a.db, job 'a${n}f' after ${n}ms`)]);

  expect(
    await sourcesOf([1, 2, 3].flatMap((n) => [failure('E1001', n), failure('E2002', n)])),
  ).toEqual([3, 3]);
});

test('a launcher is not taken for the command, nor a missing module for a network fault', async () => {
  const error = "ModuleNotFoundError: No module named 'shop'";
  const launched = ['conda run -n shop', 'timeout 60 uv run', 'mise x python@3 --'].map((it) =>
    claudeCode([fails(`${it} alembic upgrade`, error)]),
  );

  expect(await weaknessesIn(launched)).toMatchObject([
    { sources: 3, title: `\`alembic upgrade\` fails with \`${error}\`` },
  ]);
});

test('workers that start within a minute are one source', async () => {
  const worker = (seconds) => claudeCode(npmTest, { start: Date.UTC(2026, 1, 1, 9, 0, seconds) });

  expect(await sourcesOf([0, 20, 50, 300].map(worker))).toEqual([2]);
});

async function analysed(transcripts, memory) {
  const all = await Promise.all(transcripts.map(read));
  const harness = await harnessOf({});
  return analyse({ origins: all, sessions: all, findings: all.flatMap(detect), harness, memory });
}

test('a weakness keeps its id, and its decisions, when its oldest cause leaves the window', async () => {
  const cured = (count, error) =>
    sessions(count, [fails('make docs', error), works('make -C site docs')]);
  const first = await analysed(cured(3, 'Keine Regel dafür'));
  const both = await analysed([...cured(1, 'Keine Regel dafür'), ...cured(3, 'Aucune règle')], {
    ...NO_MEMORY,
    aliases: first.aliases,
  });
  const aliases = [...first.aliases, ...both.aliases];

  const [last] = (await analysed(cured(3, 'Aucune règle'), { knownCauses: [], aliases }))
    .weaknesses;

  expect(last.id).toBe(first.weaknesses[0].id);
  expect(sharesCause(last, { causes: first.weaknesses[0].causes })).toBe(true);
});

test('when a cause of release 0.1 splits, its largest part keeps the id and each part the decision', async () => {
  const old = { causes: ['*: command not found'] };
  const transcripts = [
    ...thrice('k9s', 'bash: k9s: command not found'),
    ...sessions(4, [fails('sqlite3', 'bash: sqlite3: command not found')]),
  ];

  const { weaknesses } = await analysed(transcripts, remembering([{ cause: old.causes[0] }]));

  expect(
    weaknesses.map((it) => [it.id === shortHash(old.causes[0]), sharesCause(it, old)]),
  ).toEqual([
    [true, true],
    [false, true],
  ]);
  expect(sharesCause(weaknesses[0], { causes: weaknesses[1].causes })).toBe(false);
});

// Each cause is what release 0.1 gave for these steps.
test.each([
  ['npm: command not found', npmTest],
  ['fixer npx prettier --check .', [fails('npx prettier --check .', 'Code style issues found')]],
  [
    'fixer uv run ruff',
    [fails('uv run ruff check', 'Found 2 errors'), works('uv run ruff check --fix')],
  ],
  ['folder web npm', [fails('npm test', 'npm error code ENOENT'), works('cd web && npm test')]],
  [
    'step npm run generate',
    [fails('npm test', "Cannot find module './a'"), works('npm run generate'), works('npm test')],
  ],
  ['missing a.yml', [uses('Read', { file_path: '/work/shop/a.yml' }, 'File does not exist.')]],
  [
    'denied git push',
    [uses('Bash', { command: 'git push' }, 'Permission to use Bash has been denied.')],
  ],
  [
    'hook give it a title.',
    [
      uses('Write', { file_path: 'a.md' }, 'PreToolUse:Write hook error: [a]: Give it a title.'),
      writes('a.md'),
    ],
  ],
  ['network enotfound', [fails('python a.py', "ModuleNotFoundError: No module named 'a'")]],
  ['./sync: it is locked', [fails('./sync', 'Starting up\nIt is locked')]],
])('a decision that release 0.1 stored under %j still holds', async (cause, steps) => {
  const [weakness] = await weaknessesIn(sessions(3, steps));

  expect(sharesCause(weakness, { causes: [cause] })).toBe(true);
});
