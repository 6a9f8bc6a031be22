import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCloudLog } from '../../src/core/sessions/readers/copilot-cloud.ts';
import { readUploadedSession } from '../../src/core/sessions/uploaded-session.ts';
import { folderWith, harnessmith } from '../support/cli.ts';

const [OURS, OTHERS, IDLE] = [1, 2, 3].map((it) => `${it}1111111-2222-4333-8444-555555555555`);
const bash = (text) => `Bash: Work\n$ ${text.replaceAll('\n', '\n    ')}\n\n`;
const eventsIn = (log) => readCloudLog(log, { id: OURS, repository: 'acme/shop' }).events;

const LOG = [
  'I will try this:\n  \n    $ make\n\n',
  bash('cd /home/runner/work/shop/shop && npm test\nerror: no bluebird\n<exited with exit code 1>'),
  'Create: notes.sh\n$ echo hi\n    Bash: no\n\n',
  'Run Bash command\n$ pnpm test\n    <shellId: 0 completed with exit code 0>\n\n',
  bash('make\nbuilding'),
].join('');

test('reads commands, results and edits, and no text that only looks like them', () => {
  expect(eventsIn(LOG)).toMatchObject([
    { line: 6, command: 'cd $REPO && npm test', exitCode: 1, errors: ['error: no bluebird'] },
    { kind: 'edit', paths: ['notes.sh'] },
    { command: 'pnpm test', outcome: 'ok' },
    { command: 'make', outcome: 'unknown', output: 'building' },
  ]);
});

test.each([
  'python3 -c "\n  print(\\"1\\")\n"',
  "python3 - <<'END'\nit's\n\nEND",
  'make \\\n  all &&\n  make test',
  "# Let's build\nmake",
  'make "it\'s" $((1 << 2)) <<< x',
])('finds the end of the command %j', (command) => {
  const log = bash(`${command}\nit's done\n<exited with exit code 0>`);
  expect(eventsIn(log)).toMatchObject([{ command, output: "it's done" }]);
});

const task = (id, repository) => ({
  id,
  repository,
  pullRequestUrl: `https://github.example/${repository}/pull/7`,
  createdAt: '2026-03-01T10:00:00Z',
  completedAt: id === IDLE ? null : '2026-03-01T10:09:00Z',
});
const TASKS = [task(OURS, 'Acme/shop'), task(OTHERS, 'acme/bank'), task(IDLE, 'acme/shop')];
const GH = `const args = process.argv.slice(2);
const tasks = ${JSON.stringify(TASKS)};
if (process.env.GH_MDWIDTH !== '0') throw new Error('The log would be wrapped.');
if (args.includes('--log')) console.log(args[2] === '${IDLE}' ? 'Hello.' : ${JSON.stringify(LOG)});
else if (args[0] === 'pr') console.log('{"headRefName": "copilot/cart"}');
else console.log(JSON.stringify(args[1] === 'list' ? tasks : tasks.find(({ id }) => args.includes(id))));`;

function upload(ids, script = GH) {
  const bin = folderWith(script ? { gh: `#!${process.execPath}\n${script}` } : {});
  if (script) chmodSync(join(bin, 'gh'), 0o755);
  const cwd = folderWith({ '.github/harnessmith.yml': 'redact: [bluebird]\n' });
  const args = ['upload', '--copilot', ...ids, '--to', 'acme/shop', '--dry-run', '--json'];
  return harnessmith(args, { cwd, env: { PATH: bin } });
}

test("upload --copilot sends only this repository's sessions, redacted", async () => {
  const [all, one] = await Promise.all([upload([]), upload([OURS])]);

  expect(all.json().sessions.map(readUploadedSession)).toMatchObject([
    { id: OURS, branch: 'copilot/cart', startedAt: '2026-03-01T10:00:00.000Z' },
  ]);
  expect(all.stdout).not.toContain('bluebird');
  expect(all.stderr).toContain(`${IDLE}: Its log shows no commands`);
  expect(one.stdout).toBe(all.stdout);
});

test.each([
  ['is not a session of acme/shop', [OTHERS], GH],
  ['GitHub CLI is not installed', [], ''],
  ['failed: log in first', [], 'console.error("log in first"); process.exit(1)'],
  ['did not print the expected JSON', [], 'console.log("Welcome")'],
])('upload --copilot says "%s"', async (message, ids, script) => {
  const { status, stderr } = await upload(ids, script);
  expect([status === 0, stderr]).toEqual([false, expect.stringContaining(message)]);
});
