import { expect, test } from 'vitest';
import { failedExamples } from '../../../src/core/harness/rules-file.ts';
import { blaming, groundsOf, weaknessesIn } from '../../support/analysis.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  sessions,
  uses,
  works,
  writes,
} from '../../support/transcripts.ts';

const npmTest = sessions(3, failsThenWorks('npm test', 'pnpm test'));
const SAYS_PNPM = { 'AGENTS.md': 'Run `pnpm test`.\n' };
const commit = works('git commit -m "Fix"');
const LINT = { 'AGENTS.md': 'Run `make lint` before every commit.\n', Makefile: 'lint:\n\tvet\n' };
const withRules = (...rules) => ({
  '.harnessmith/guard.cjs': '// The guard',
  '.harnessmith/rules.json': JSON.stringify({ rules }),
});

test('a line that is ignored becomes a block rule, whose examples are the failed sessions', async () => {
  const [{ change }] = await weaknessesIn(npmTest, SAYS_PNPM);

  expect(change.edit.rule).toMatchObject({
    block: 'npm test',
    examples: { stops: ['npm test'], allows: ['pnpm test'] },
  });
  expect(change.proof).toMatchObject({ hits: 3, bringsGuard: true });
});

const NOT_FOUND = { command: 'npm test', output: 'command not found' };
const hooking = (hook) => blaming(NOT_FOUND, { hook: { say: 'Use pnpm.', ...hook } });
// Nothing cures these, so only the model has a change for them.
const uncured = sessions(3, [writes('a.ts'), fails('npm test', 'npm: command not found')]);

test.each(['npm test', 'npm test --prefix=web'])(
  'no rule would stop %j, which worked',
  async (command) => {
    const earlier = claudeCode([works(command)], { start: Date.UTC(2026, 1) });

    const [weakness] = await weaknessesIn([earlier, ...npmTest], SAYS_PNPM);

    expect(weakness.reason).toContain('stopped 1 good call');
  },
);

test.each([
  [{}, 'stopped 1 good call, such as `npm test --list`'],
  [{ allows: ['npm test --list'] }, 'meant to allow'],
  [{ unless: ['--list'], allows: ['npm test --list'] }, 'hook'],
])('a ban must let its read-only form through: %j', async (fields, outcome) => {
  const transcripts = [...uncured, claudeCode([works('npm test --list')])];

  const [weakness] = await weaknessesIn(transcripts, {}, hooking({ block: 'npm test', ...fields }));

  expect(weakness.change?.edit.kind ?? weakness.reason).toContain(outcome);
});

test.each(['AGENTS.md', '.claude/commands/ship.md', '.claude/skills/ship/SKILL.md'])(
  'no hook is proposed while %s teaches the opposite',
  async (path) => {
    const files = { [path]: 'Run `npm test`.\n' };

    const [weakness] = await weaknessesIn(uncured, files, hooking({ block: 'npm test' }));

    expect(weakness.reason).toContain(`${path}:1 asks for`);
  },
);

test('a formatter that the repository declares can run after each edit', async () => {
  const steps = (file) =>
    claudeCode([
      writes(file),
      fails('make lint', 'Code style issues found'),
      works(`npx prettier --write ${file}`),
    ]);
  const hook = { afterEdit: 'npx prettier --write {file}', paths: ['**/*.ts'], say: 'Formatted.' };

  const [{ change }] = await weaknessesIn(
    ['a.ts', 'b.ts', 'c.ts'].map(steps),
    { 'package.json': '{"devDependencies":{"prettier":"3"}}' },
    blaming({ output: 'code style issues' }, { hook }),
  );

  expect(change.edit.rule).toMatchObject(hook);
  expect(failedExamples(change.edit.rule)).toEqual([]);
});

test('a ban that is broken with no error is raised by the editor, and counted by code', async () => {
  const verdict = {
    candidates: [],
    title: 'Agents stage everything',
    why: 'The ban is ignored.',
    verdict: 'change',
    worth: 'high',
    saidAt: 'AGENTS.md:1',
    signs: [{ command: 'git add -A', among: 'all calls' }],
    hook: { block: 'git add -A', say: 'Name the files.' },
  };
  const after = (count) =>
    weaknessesIn(
      sessions(count, [works('git add -A')]),
      { 'AGENTS.md': 'Never run `git add -A`.\n' },
      { editor: () => ({ verdicts: [verdict] }) },
    );

  expect(await after(3)).toMatchObject([
    { sources: 3, saidAt: 'AGENTS.md:1', change: { edit: { rule: { block: 'git add -A' } } } },
  ]);
  expect(await after(2)).toMatchObject([{ sources: 2, verdict: 'wait' }]);
});

test.each([
  'Run `make lint` before every commit.\n',
  '## Before committing\n\nCI fails without these.\n\n```sh\nmake lint # always\n```\n',
  'Never commit without running `make lint`. CI runs `make e2e` nightly.\n',
  'Before you commit:\n\n- `make lint`\n',
])('%j, when commits skip it, becomes a gate', async (text) => {
  const [{ change }] = await weaknessesIn(sessions(3, [writes('a.go'), commit]), {
    ...LINT,
    'AGENTS.md': text,
  });

  expect(change.edit.rule).toMatchObject({
    require: ['make lint'],
    before: 'git commit',
    paths: ['**/*.go'],
  });
});

test.each([
  ['ran it', [writes('a.go'), works('make lint'), commit]],
  ['ran a narrower lint', [writes('a.go'), works('golangci-lint run a.go'), commit]],
  ['ran everything', [writes('a.go'), works('make check'), commit]],
  ['were told to skip it', [asks('Skip the lint for now'), writes('a.go'), commit]],
  ['committed elsewhere', [writes('a.go'), works('cd /tmp/fixture && git commit -m x')]],
  ['changed only prose', [writes('README.md'), commit]],
])('sessions that %s are no weakness', async (_what, steps) => {
  expect(await weaknessesIn(sessions(3, steps), LINT)).toEqual([]);
});

test.each([
  'Avoid running `make lint` before committing.',
  'Don’t run `make lint` before committing.',
  'Run `make lint` or `make check` before committing.',
  'For frontend changes, run `make lint` before committing.',
  '## Before committing\n\nThe hook runs these automatically:\n\n- `make lint`',
])('%j requires nothing', async (text) => {
  expect(
    await weaknessesIn(sessions(3, [writes('a.go'), commit]), { ...LINT, 'AGENTS.md': text }),
  ).toEqual([]);
});

test('a check that nothing shows to exist is not required', async () => {
  expect(
    await weaknessesIn(sessions(3, [writes('a.go'), commit]), { ...LINT, Makefile: '' }),
  ).toMatchObject([
    { verdict: 'wait', reason: expect.stringContaining('neither a task of the repository') },
  ]);
});

test('a later rule brings no guard, and widens its twin', async () => {
  const old = { id: 'lint', require: ['make lint'], before: 'git commit', paths: ['**/*.go'] };

  const [{ change }] = await weaknessesIn(sessions(3, [writes('a.ts'), commit]), {
    ...LINT,
    ...withRules(old),
  });

  expect(change.edit.rule).toMatchObject({ id: 'lint', paths: ['**/*.go', '**/*.ts'] });
  expect(change.diff.match(/^\+\+\+ .*/gm)).toEqual(['+++ b/.harnessmith/rules.json']);
});

test('the editor can narrow an existing rule, and cannot put another in its place', async () => {
  const files = withRules({ id: 'npm-12ab', block: 'npm test', say: 'Use pnpm.', examples: {} });
  const transcripts = [...uncured, claudeCode([works('npm test -c')])];
  const given = async (hook) =>
    (await weaknessesIn(transcripts, files, hooking({ id: 'npm-12ab', ...hook })))[0];

  expect((await given({ block: 'npm test', unless: ['-c'] })).change.edit.rule).toMatchObject({
    id: 'npm-12ab',
    unless: ['-c'],
  });
  expect((await given({ block: 'make' })).reason).toContain('about something else');
});

test.each([
  [{ block: 'npm test' }, 'hook'],
  [{ afterEdit: 'make invented {file}', paths: ['**'] }, 'neither a task'],
  [{ afterEdit: 'sh -c {file}', paths: ['**'] }, 'no shell'],
  [{ block: 'npm test', say: 'Commit with `--no-verify`.' }, 'bypass a check'],
  [{ block: 'npm test', say: 'Run `npx some-package` instead.' }, 'npx some-package'],
  [{ protect: ['dist/**'] }, 'caught nothing'],
  [{}, 'needs one of'],
])("the model's rule %j is checked like any other", async (hook, outcome) => {
  const [weakness] = await weaknessesIn(uncured, {}, hooking(hook));

  expect(weakness.change?.edit.kind ?? weakness.reason).toContain(outcome);
});

test("the guard's own words are no prompt and no failure", async () => {
  const blocked = uses(
    'Bash',
    { command: 'npm test' },
    'PreToolUse:Bash hook error: [harnessmith] Use pnpm.',
  );

  const { record } = await groundsOf([
    claudeCode([asks('[harnessmith] Run the tests first.'), blocked]),
  ]);

  expect([record.messages, record.failures]).toEqual([[], []]);
});
