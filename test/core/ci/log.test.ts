import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readCiLog } from '../../../src/core/ci/log.ts';
import { jobLog, unformatted } from '../../support/ci.ts';
import { asFiles, folderWith, harnessmith } from '../../support/cli.ts';
import { SECRETS } from '../../support/secrets.ts';

const read = (text) => readCiLog(Readable.from([Buffer.from(text)]));

test.each([
  ['npx eslint .', '  3:1  error  x is unused  no-unused-vars', 'lint', 'npx eslint .'],
  [
    'npm ci',
    'npm error `npm ci` can only install packages when your files are in sync',
    'dependencies',
    'npm install',
  ],
  ['pnpm tsc', "a.ts(1,1): error TS2304: Cannot find name 'x'.", 'types', 'pnpm tsc'],
  ['pip install black\nblack --check .', 'would reformat a.py', 'format', 'black --check .'],
  ['black --check -q .', '', 'format', 'black --check -q .'],
  ['make lint', 'would reformat a.py\n1 file would be reformatted.', 'format', 'make lint'],
  [
    'flake8 --exit-zero\nblack --check .',
    'a.py:1:80: E501 line too long\nwould reformat a.py\n1 file would be reformatted.',
    'format',
    'black --check .',
  ],
  [
    'pylint --exit-zero a.py\nblack --check .',
    'a.py:1:0: C0114 Missing docstring\nerror: cannot format a.py\n2 files would be reformatted, 1 file would fail to reformat.',
    'format',
    'black --check .',
  ],
  [
    'black --check .\nflake8',
    '3 files would be left unchanged.\na.py:1:80: E501 line too long',
    'lint',
    'flake8',
  ],
  [
    'ruff format --check\nruff check .',
    'a.py:1:8: F401 `os` imported but unused',
    'lint',
    'ruff check .',
  ],
  ['ruff check', 'a.py:1:8: F401 `os` imported but unused', 'lint', 'ruff check'],
  ['pytest', 'connection refused\nFAILED tests/a.py::test_b - assert 1 == 2', 'test', undefined],
  ['go test ./...', 'a.go:3:1: undefined: os\nFAIL\tshop\t[build failed]', 'build', undefined],
  ['go generate ./...\ngit diff --exit-code', '+new line', 'build', 'go generate ./...'],
  ['cargo fmt --check', 'Diff in src/a.rs:3:', 'format', 'cargo fmt --check'],
  ['cargo clippy', 'error[E0308]: mismatched types', 'build', undefined],
  [
    './gradlew spotlessCheck',
    'The following files had format violations:\nBUILD FAILED',
    'format',
    './gradlew spotlessCheck',
  ],
  ['mvn verify', '[ERROR] testB  Time elapsed: 0.1 s  <<< FAILURE!', 'test', undefined],
  ['golangci/golangci-lint-action@v8', 'a.go:1:1: x is unused (unused)', 'lint', undefined],
  [
    './gradlew spotlessCheck',
    'java.net.UnknownHostException: example.com',
    'infrastructure',
    undefined,
  ],
  ['npm run lint', 'sh: 1: eslint: not found', 'lint', undefined],
  ['npm run lint\nnpm test', 'AssertionError: 1 == 2', 'lint', undefined],
  ['cargo deny check', 'error[vulnerability]: bad crate', 'other', undefined],
  ['go vet ./...', './a.go:1:2: unreachable code', 'lint', 'go vet ./...'],
  ['pre-commit run -a', 'black....Failed\n- hook id: black', 'lint', 'pre-commit run -a'],
  ['docker pull node', 'toomanyrequests: slow down', 'infrastructure', undefined],
])('`%s` that prints %j is %s', async (command, output, kind, localCommand) => {
  const log = await read(jobLog(command, output));

  expect([log.kind, log.localCommand, log.command]).toEqual([kind, localCommand, command]);
});

test('the excerpt is short and redacted, and holds a cause that is far from the end', async () => {
  const [text, secret] = SECRETS.variable;

  const { excerpt } = await read(
    jobLog(
      'go test ./...',
      `--- FAIL: TestCart (0.1s)\n  cart.go: ${text}\n${`ok\tshop\t${'x'.repeat(500)}\n`.repeat(900)}`,
    ),
  );

  expect(excerpt).toContain('--- FAIL: TestCart');
  expect(excerpt).not.toContain(secret);
  expect(excerpt.length <= 6000 && excerpt.split('\n').length <= 60).toBe(true);
});

test('one test has one fingerprint however long it took, and another test another', async () => {
  const fingerprintOf = async (line) => (await read(jobLog('go test', line))).fingerprint;
  const [a, slower, b] = await Promise.all(
    ['TestA (0.1s)', 'TestA (2.50s)', 'TestB (0.1s)'].map((it) => fingerprintOf(`--- FAIL: ${it}`)),
  );

  expect([a === slower, a === b]).toEqual([true, false]);
});

test('inspect and scan take saved logs, raw or as `gh run view --log` prints them', async () => {
  const fromGh = unformatted('c.ts').replace(/^(?=.)/gm, 'check\tUNKNOWN STEP\t');
  const cwd = folderWith(asFiles([unformatted('a.ts'), unformatted('b.ts'), fromGh]));

  expect((await harnessmith(['inspect', '2.jsonl', '--json'], { cwd })).json()).toMatchObject({
    format: 'ci-log',
    kind: 'format',
    command: 'npm run format:check',
  });
  expect((await harnessmith(['scan', '.', '--json'], { cwd })).json().pullRequest.diff).toContain(
    '+- Run `npm run format:check` before you push',
  );
});

test("a runner's report of the exit status is not the cause, so unrelated failures stay apart", async () => {
  const [a, b] = await Promise.all(
    ['the cart is empty', 'the tax is wrong'].map((text) =>
      read(jobLog('yarn test', `${text}\nerror Command failed with exit code 1.`)),
    ),
  );

  expect([a.cause, b.cause]).toEqual(['the cart is empty', 'the tax is wrong']);
  expect(a.fingerprint).not.toBe(b.fingerprint);
});

test.each([
  ['mvn verify', '[ERROR] COMPILATION ERROR :', '[ERROR] /a/Cart.java:[1,2] cannot find symbol'],
  ['npm test', 'FAIL src/app.test.ts', '● the cart sums'],
])('`%s`: the banner %j is not the cause', async (command, banner, cause) => {
  expect((await read(jobLog(command, `${banner}\n${cause}`))).cause).toBe(cause);
});

test('saved logs of one pull request are one change', async () => {
  const fetch = (digit) =>
    `2026-03-01T10:00:00.0000000Z [command]/usr/bin/git fetch origin +${digit.repeat(40)}:refs/remotes/pull/7/merge\n`;
  const cwd = folderWith(asFiles(['1', '2', '3'].map((digit) => fetch(digit) + unformatted())));

  expect((await harnessmith(['scan', '.', '--json'], { cwd })).json().pullRequest).toBeNull();
});
