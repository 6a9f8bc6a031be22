import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { folderWith, unbuiltCopy } from '../support/cli.ts';

const textOf = (path) => readFileSync(path, 'utf8');
const hasBash = !spawnSync('bash', ['--version']).error;

test.each(['docs/team.md', 'examples/workflow.yml'])('%s pins the Action to a commit', (path) =>
  expect(textOf(path).match(/(?<=uses: OWNER\/harnessmith@)\S+/g)).toEqual(['COMMIT_SHA']),
);

test('a waiting job is not cancelled by the next', () => {
  const { concurrency } = parse(textOf('examples/workflow.yml')).jobs.round;
  expect(concurrency).toEqual({ group: 'harnessmith', queue: 'max' });
});

test.each([
  ['a change of case, or @Q', /\$\{\w+(?:\[.*?\])?[,^@]/],
  ['a negative index or length', /\$\{\w+(?:\[-|:[^:}]*:\s*-\d)/],
  ['a newer built-in', /\b(?:mapfile|readarray|coproc|wait -n|(?:declare|local) -\w*[Aglnu])\b/],
  ['a newer operator', /\|&|&>>|;;?&|\[ -v |\{\w+\}[<>]/],
  ['an empty array, which `set -u` takes for unset', /=\(\)/],
  ['a subshell whose failure `set -e` misses', /^\)$/m],
])("action.sh runs in macOS's bash 3.2, without %s", (_name, pattern) => {
  expect(textOf('action.sh')).not.toMatch(pattern);
});

test.runIf(hasBash).each([
  ['disabled_inactivity', 'api -X PUT it/enable\n'],
  ['disabled_manually', ''],
  ['active', ''],
])('a push wakes only a workflow that GitHub stopped: %s', (state, calls) => {
  const [{ run }] = parse(textOf('examples/wake.yml')).jobs.wake.steps;
  const gh = `gh() { if [ "$2" = it ]; then echo ${state}; else echo "$@"; fi; }`;
  const env = { PATH: process.env.PATH, WORKFLOW: 'it' };

  const { stdout, status } = spawnSync('bash', ['-ec', `${gh}\n${run}`], { env, encoding: 'utf8' });

  expect([status, stdout]).toEqual([0, calls]);
});

test.runIf(hasBash)('the build gets no secret, and its failure ends the step', () => {
  const env = {
    PATH: process.env.PATH,
    GITHUB_ACTION_PATH: unbuiltCopy(),
    RUNNER_TEMP: folderWith(),
    GITHUB_EVENT_NAME: 'schedule',
    INPUT_DRY_RUN: 'True',
    INPUT_SERVER: '',
    INPUT_SESSION: '',
    INPUT_TOKEN: 'secret',
  };
  const script = 'npm() { echo "$1 ${INPUT_TOKEN-}"; false; }; source action.sh';

  const { status, stdout, stderr } = spawnSync('bash', ['-c', script], { env, encoding: 'utf8' });

  expect([status, stdout]).toEqual([2, 'ci \n']);
  expect(stderr).toContain('could not be built');
});
