import { expect, test } from 'vitest';
import { groundsOf, weaknessesIn } from '../../support/analysis.ts';
import {
  claudeCode,
  codex,
  fails,
  failsThenWorks,
  sessions,
  works,
} from '../../support/transcripts.ts';

const npmTest = failsThenWorks('npm test', 'pnpm test');
const sourcesOf = async (transcripts) =>
  (await weaknessesIn(transcripts)).map(({ sources }) => sources);

test("a resumed session's copied calls count once, and its own later calls are kept in the family", async () => {
  const copied = npmTest.map((step, index) => ({
    ...step,
    id: `toolu_0123456789abcdefghi${index}`,
  }));
  const transcripts = [copied, [...copied, ...npmTest], npmTest].map((steps) => claudeCode(steps));

  expect(await weaknessesIn(transcripts)).toMatchObject([
    { sources: 2, occurrences: { length: 3 }, verdict: 'wait' },
  ]);
});

test('sessions that merely number their calls alike stay independent', async () => {
  const numbered = npmTest.map((step, index) => ({ ...step, id: `call_${index}` }));

  expect(await sourcesOf(sessions(3, numbered))).toEqual([3]);
});

test("a subagent's subagent belongs to the root", async () => {
  const spawned = (id, parent_thread_id?) => codex(npmTest, { id, parent_thread_id });

  expect(await sourcesOf([spawned('a'), spawned('b', 'a'), spawned('c', 'b')])).toEqual([1]);
});

test('workers that start within a minute are one source', async () => {
  const worker = (seconds) => claudeCode(npmTest, { start: Date.UTC(2026, 1, 1, 9, 0, seconds) });

  expect(await sourcesOf([0, 20, 50, 300].map(worker))).toEqual([2]);
});

test("another agent's session between them does not split those workers", async () => {
  const transcripts = [claudeCode, codex, claudeCode].map((write, seconds) =>
    write(npmTest, { start: Date.UTC(2026, 1, 1, 9, 0, seconds) }),
  );

  expect(await sourcesOf(transcripts)).toEqual([2]);
});

test('missing programs are a count each', async () => {
  const transcripts = ['python3', 'sqlite3', 'k9s', 'jq'].flatMap((it) =>
    sessions(3, [fails(`${it} a`, `bash: ${it}: command not found`, 127)]),
  );

  expect(await sourcesOf(transcripts)).toEqual([3, 3, 3, 3]);
});

test('an error is the same whatever its paths, ids and numbers', async () => {
  const failure = (n) =>
    claudeCode([fails('./sync', `error: no lock at /tmp/${n}/a.db, job 'a${n}f' after ${n}ms`)]);

  expect(await sourcesOf([1, 2, 3].map(failure))).toEqual([3]);
});

test('a launcher is not taken for the command', async () => {
  const error = "ModuleNotFoundError: No module named 'shop'";
  const launched = ['conda run -n shop', 'timeout 60 uv run', 'mise x python@3 --'].map((it) =>
    claudeCode([fails(`${it} alembic upgrade`, error)]),
  );

  expect(await weaknessesIn(launched)).toMatchObject([
    { sources: 3, title: `\`alembic upgrade\` fails with \`${error}\`` },
  ]);
});

test.each([
  ['failed', works('yarn build | tail', 'sh: yarn: command not found')],
  ['ok', works('cat old.log | tail', 'Error: connection refused')],
  ['ok', works('npm test', 'Error: thrown on purpose\n8 passed')],
  ['unknown', works('npm test &')],
  ['unknown', works('npm test', 'Started.', { run_in_background: true })],
  ['unknown', works('npm test', 'Command running in background with ID: b1')],
])('the outcome is %s for %j', async (outcome, step) => {
  const { record } = await groundsOf([claudeCode([step])]);

  expect(record.calls).toMatchObject([{ call: { outcome } }]);
});
