import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commandsIn } from '../../src/guard/command.ts';
import { matchesPath } from '../../src/guard/glob.ts';
import { entriesFor, fixersFor, refusalOf } from '../../src/guard/rules.ts';

const run = (command, hasFailed = false) => ({ type: 'command', command, hasFailed });
const edit = (path) => ({ type: 'edit', paths: [path] });
const crossTest = { id: 'x', block: 'GOOS=windows go test', unless: ['-c', '-exec*'] };
const isBlocked = (command, rule = crossTest) => Boolean(refusalOf([rule], run(command), () => []));

test.each([
  'GOOS=windows go test ./...',
  'cd web && GOARCH=arm GOOS=windows go test | tail > out.log 2>&1',
  'env GOOS="windows" /usr/bin/go -C web test',
  `bash -lc 'true; GOOS=windows timeout 60 go test'`,
  'if true; then\n  GOOS=windows go \\\n test; fi',
  'echo "$(GOOS=windows go test)"',
  'cat <<EOF\ntext\nEOF\n(GOOS=windows go test)',
  'GOOS=windows go test -c && GOOS=windows go test',
])('blocks %j', (command) => {
  expect(isBlocked(command)).toBe(true);
});

test.each([
  'go test',
  'GOOS=windows go test -c',
  'GOOS=windows go test -exec=true',
  'GOOS=windows go vet test',
  String.raw`echo $'it\'s; GOOS=windows go test'`,
  `git commit -m "a && GOOS=windows go test"`,
  `echo 'x; GOOS=windows go test' # ; GOOS=windows go test`,
  `git commit -m "$(cat <<'EOF'\nIt's fixed :)\nGOOS=windows go test\nEOF\n)"`,
])('lets %j through', (command) => {
  expect(isBlocked(command)).toBe(false);
});

test("a pattern's flag may stand anywhere", () => {
  expect(
    isBlocked('git commit -m x --no-verify', { id: 'x', block: 'git commit --no-verify' }),
  ).toBe(true);
});

test.each([
  ['./scripts/test', 'test -f x', false],
  ['npm test', 'npm -s view test', false],
  ['npm test', 'timeout -s KILL 5 npm run test', true],
  ['make lint', 'make fmt lint', true],
])('%j against %j is %s', (block, command, expected) => {
  expect(isBlocked(command, { id: 'x', block })).toBe(expected);
});

test('the splitter ends on any text', () => {
  const pieces = fc.constantFrom(
    ...'\'"`$(){}<>|&;#\\\n \u00a0a1'.split(''),
    '<<',
    '$(',
    '$((',
    '${',
    'sh -c ',
  );
  fc.assert(
    fc.property(fc.string({ unit: pieces, maxLength: 40 }), (text) =>
      Array.isArray(commandsIn(text)),
    ),
    { numRuns: 3000 },
  );
  expect(commandsIn('a\u00a0b').length).toBe(1);
});

test.each([
  ['generated/**', 'generated/a/b.js', true],
  ['**/*.go', 'main.go', true],
  ['*.go', 'cmd/main.go', false],
  ['generated/**', 'src/generated/a.js', false],
])('%s against %s is %s', (glob, path, expected) => {
  expect(matchesPath(glob, path)).toBe(expected);
});

const gate = { id: 'lint', require: ['make lint'], before: 'git commit', paths: ['**/*.go'] };
const commit = run('git commit -m x');

/** For each act, whether the gate refused it. */
function refusals(acts, rule = gate) {
  const log = [];
  return acts.map((act) => {
    const refusal = refusalOf([rule], act, () => log);
    log.push(...(refusal?.entries ?? entriesFor([rule], act)));
    return Boolean(refusal);
  });
}

test.each([
  ['no lint', [edit('a.go'), commit], true],
  ['lint before the last edit', [run('make lint'), edit('a.go'), commit], true],
  ['failed lint', [edit('a.go'), run('cd src && make lint', true), commit], true],
  ['lint that is only claimed', [edit('a.go'), run('echo "make lint"'), commit], true],
  ['lint after the commit', [edit('a.go'), run('git commit -m x && make lint')], true],
  [
    'lint whose failure would be ignored',
    [edit('a.go'), run('make lint || git commit -m x')],
    true,
  ],
  ['lint', [edit('a.go'), run('make lint | tail'), commit], false],
  ['lint in the same chain', [edit('a.go'), run('make lint &&\n git commit -m x')], false],
  [
    'a chain that failed somewhere',
    [edit('a.go'), run('make lint && make test', true), commit],
    false,
  ],
  ['other files', [edit('README.md'), edit('../other/a.go'), commit], false],
])('a gate, after %s', (_what, acts, isRefused) => {
  expect(refusals(acts).at(-1)).toBe(isRefused);
});

test('a gate refuses once for each change', () => {
  const stop = { type: 'stop' };

  expect(
    refusals([edit('a.go'), stop, stop, edit('a.go'), stop], { ...gate, before: 'stop' }),
  ).toEqual([false, true, false, false, true]);
});

test('a file name reaches a fixer as one argument, and never a shell', () => {
  const fixers = (afterEdit) => fixersFor([{ id: 'x', afterEdit, paths: ['**'] }], ['--a $(b).ts']);

  expect(fixers('npx prettier --write {file}')).toEqual([
    ['npx', 'prettier', '--write', './--a $(b).ts'],
  ]);
  expect(['sh -c {file}', 'npx -c {file}', 'fmt "{file}"'].flatMap(fixers)).toEqual([]);
});
