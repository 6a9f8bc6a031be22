import { expect, test } from 'vitest';
import { detect } from '../../../src/core/findings/detect.ts';
import { failedExamples } from '../../../src/core/harness/rule-examples.ts';
import { weaknessesIn } from '../../support/analysis.ts';
import {
  asks,
  claudeCode,
  fails,
  failsThenWorks,
  read,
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

test('a rule that would have stopped a good call is narrowed, or not proposed', async () => {
  const withGoodCall = async (command) =>
    (
      await weaknessesIn(
        [claudeCode([works(command)], { start: Date.UTC(2026, 1) }), ...npmTest],
        SAYS_PNPM,
      )
    )[0];

  expect((await withGoodCall('npm test --prefix=web')).change.edit.rule.unless).toEqual([
    '--prefix=*',
  ]);
  expect(await withGoodCall('npm test')).toMatchObject({
    verdict: 'tell',
    reason: expect.stringContaining('would have stopped 1 good call'),
  });
});

test('a formatter that agents run on their edited files becomes an afterEdit rule', async () => {
  const steps = (file) =>
    claudeCode([
      writes(file),
      fails('make lint', 'Code style issues found'),
      works(`npx prettier --write ${file}`),
    ]);

  const [{ change }] = await weaknessesIn(['a.ts', 'b.ts', 'c.css'].map(steps));

  expect(change.edit.rule).toMatchObject({
    afterEdit: 'npx prettier --write {file}',
    paths: ['**/*.css', '**/*.ts'],
  });
  expect(failedExamples(change.edit.rule)).toEqual([]);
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
    { verdict: 'tell', reason: expect.stringContaining('does not define `make lint`') },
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

test('an existing rule that also matches calls that work is narrowed', async () => {
  const transcripts = [
    claudeCode([fails('go test', 'exec format error')]),
    ...sessions(3, [works('go test -c')]),
  ];

  const [{ change }] = await weaknessesIn(
    transcripts,
    withRules({ id: 'go-12ab', block: 'go test', say: 'Run `go vet`.', examples: {} }),
  );

  expect(change.edit.rule).toMatchObject({ id: 'go-12ab', unless: ['-c'] });
  expect(await weaknessesIn(transcripts, withRules({ id: 'a-persons', block: 'go test' }))).toEqual(
    [],
  );
});

test.each([
  [{ block: 'npm test', say: 'Use pnpm.' }, undefined],
  [{ afterEdit: 'make invented {file}', paths: ['**'] }, 'does not define'],
  [{ afterEdit: 'sh -c {file}', paths: ['**'] }, 'no shell'],
  [{ block: 'npm test', say: 'Skip the checks.' }, 'bypass a check'],
  [{ protect: ['dist/**'] }, 'caught nothing'],
  [{ say: 'Be good.' }, 'needs one of'],
])("the model's rule %j is checked like any other", async (rule, fault) => {
  const model = async () => ({ gap: 'Ignored.', decision: 'hook', text: '', headline: 'h', rule });

  const [weakness] = await weaknessesIn(npmTest, {}, model);

  expect(weakness.change?.edit.kind ?? weakness.reason).toContain(fault ?? 'hook');
});

test("the guard's own words are no prompt and no finding", async () => {
  const blocked = uses(
    'Bash',
    { command: 'npm test' },
    'PreToolUse:Bash hook error: [harnessmith] Use pnpm.',
  );

  const session = await read(claudeCode([asks('[harnessmith] Run the tests first.'), blocked]));

  expect([session.events.length, detect(session)]).toEqual([1, []]);
});
