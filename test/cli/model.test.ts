import { readdirSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { modelAnswers } from '../../src/adapters/local/state.ts';
import { connectToModel, modelHint } from '../../src/cli/model.ts';
import { Cancelled } from '../../src/core/base/input-error.ts';
import { everyRequest, NOTHING_FOUND } from '../support/answers.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { decisionOn, servedAnthropic } from '../support/fake-anthropic.ts';
import { ANSWERS, fakeProgram } from '../support/fake-program.ts';
import { loopback } from '../support/loopback.ts';
import { asks, fails, failsThenWorks, says, sessions } from '../support/transcripts.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const answer = z.object({ count: z.number() });
const question = (input) => ({ job: 'label', input, answer });

/** Connects to a slow API, with answers kept in memory, and a person who always gives one reply. */
async function connect(options, isAgreed) {
  const open = { now: 0, most: 0 };
  const { url, requests } = await loopback(({ body }, response) => {
    open.most = Math.max(open.most, ++open.now);
    const [status, text, headers] = decisionOn(JSON.parse(body), {
      label: () => ({ count: 1 }),
    }).response;
    setTimeout(() => {
      open.now -= 1;
      response.writeHead(status, headers).end(text);
    }, 200);
  });
  vi.stubEnv('ANTHROPIC_API_KEY', 'dummy-key');
  vi.stubEnv('ANTHROPIC_BASE_URL', url);
  const kept = new Map();
  vi.spyOn(modelAnswers, 'get').mockImplementation(async (key) => kept.get(key));
  vi.spyOn(modelAnswers, 'put').mockImplementation(async (key, it) => void kept.set(key, it));
  vi.spyOn(modelAnswers, 'forgetOld').mockResolvedValue();
  const feedback = { show: vi.fn(), warnings: [], confirm: vi.fn(async () => isAgreed) };
  return { ...(await connectToModel(options, feedback)), feedback, requests, open };
}

test('asks once before spending, runs four questions at once, and shows progress', async () => {
  const { feedback, open, ...connected } = await connect({ model: true }, true);
  connected.expect(250_000);

  await Promise.all(['a', 'b', 'c', 'd', 'e', 'f'].map((it) => connected.model(question(it))));

  expect(feedback.confirm.mock.calls).toEqual([[expect.stringMatching(/250,000 tokens.*\$0\.50/)]]);
  expect(open.most).toBe(4);
  expect(connected.tokensUsed()).toBe(6600);
  expect(feedback.show.mock.lastCall[0]).toContain('6 of 6 questions answered, 6,600 tokens');

  const again = await connectToModel({ model: true }, feedback);
  await again.model(question('a'));
  expect(feedback.confirm).toHaveBeenCalledOnce();
});

test('a no sends nothing, and --yes does not ask', async () => {
  const { model, requests, feedback } = await connect({ model: true }, false);

  await expect(model(question('a'))).rejects.toThrow(Cancelled);
  expect(requests).toEqual([]);

  const eager = await connectToModel({ model: true, yes: true }, feedback);
  expect(await eager.model(question('a'))).toEqual({ count: 1 });
});

test.each([
  [{ ANTHROPIC_API_KEY: 'dummy-key' }, ['claude'], '--model'],
  [{ MODEL_PROVIDER: 'bedrock' }, [], '--model'],
  [{}, ['codex', 'claude'], '--via claude'],
  [{ MODEL_PROVIDER: 'vertex' }, ['codex'], '--via codex'],
  [{}, [], '--model (needs ANTHROPIC_API_KEY)'],
])('with %j and %j installed, the hint is %s', async (variables, names, hint) => {
  const PATH = [folderWith(), ...names.map((name) => fakeProgram(name).folder)].join(':');
  for (const [name, value] of Object.entries({ ...variables, PATH })) vi.stubEnv(name, value);

  expect(await modelHint()).toBe(hint);
});

function scanVia(name, env) {
  const transcripts = folderWith(asFiles(sessions(3, failsThenWorks('npm test', 'pnpm test'))));
  const cwd = folderWith({ 'AGENTS.md': '# Shop\n' });
  return () => harnessmith(['scan', transcripts, '--via', name, '--json'], { cwd, env });
}

test('a second scan costs nothing, until the private answers are a month old', async () => {
  const fake = fakeProgram('claude', {
    output: ANSWERS.claude({ causes: [], habits: [], verdicts: [] }),
  });
  const HOME = folderWith();
  const scan = scanVia('claude', { HOME, PATH: fake.folder });
  const folder = join(HOME, '.cache/harnessmith/answers');

  expect((await scan()).json().modelTokens).toBeGreaterThan(0);
  expect((await scan()).json().modelTokens).toBe(0);
  expect(statSync(folder).mode & 0o777).toBe(0o700);

  for (const name of readdirSync(dirname(folder), { recursive: true }))
    utimesSync(join(dirname(folder), name), 0, 0);
  expect((await scan()).json().modelTokens).toBeGreaterThan(0);
});

test('a program that is not installed is named', async () => {
  expect(await scanVia('codex', { PATH: folderWith() })()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('`codex` is not on the PATH'),
  });
});

const UNCERTAIN = [asks('Migrate.'), fails('./migrate', 'error: no ledger'), says('It fails.')];

async function withModel(answers, steps = UNCERTAIN) {
  const { env, requests } = await servedAnthropic(answers);
  const folder = folderWith(asFiles(sessions(3, steps)));
  const options = {
    cwd: folderWith({ 'AGENTS.md': '# Shop\n' }),
    env: { ...env, HOME: folderWith() },
  };
  const run = (command, variables) =>
    harnessmith([command, folder, '--model'], {
      ...options,
      env: { ...options.env, ...variables },
    });
  return { requests, run };
}

test.each([
  ['scan', { stopReason: 'refusal' }, 'refused to answer'],
  ['scan', { status: 400, message: 'Your credit balance is too low' }, 'credit balance is too low'],
  ['scan', { status: 401 }, 'rejected the key'],
  ['retro', { stopReason: 'refusal' }, 'refused to answer'],
])(
  'when every request of %s gets %j, it names the cause and fails',
  async (command, said, cause) => {
    const { run } = await withModel(everyRequest(said));

    for (const { status, stdout, stderr } of [await run(command), await run(command)]) {
      expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
      expect(stdout).not.toMatch(/nothing is worth/i);
    }
  },
);

test.each([400, 401])("an Actions log gets a %i without the API's own words", async (status) => {
  const { run } = await withModel(everyRequest({ status, message: 'Denied for project zebra' }));

  const [own, logged] = [await run('scan'), await run('scan', { GITHUB_ACTIONS: 'true' })];

  expect(own.stderr).toContain('zebra');
  expect(logged.stderr).toContain('rejected the');
  expect(logged.stdout + logged.stderr).not.toContain('zebra');
});

test('a command stops at its budget, and the next goes on from the kept answers', async () => {
  const { run, requests } = await withModel({});

  expect(await run('scan', { MODEL_TOKEN_BUDGET: '2500' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('budget of 2,500 tokens'),
  });
  expect(requests.length).toBeOneOf([1, 2]);

  expect(await run('scan')).toMatchObject({ status: 0 });
  expect(new Set(requests.map(({ input }) => input)).size).toBe(requests.length);
});

test('with no variable there is a budget too, and a mistyped one is refused', async () => {
  const { model, requests } = await connect({ model: true }, true);

  await expect(model(question('so '.repeat(1_400_000)))).rejects.toThrow('2,000,000 tokens');
  expect(requests).toEqual([]);

  vi.stubEnv('MODEL_TOKEN_BUDGET', '2M');
  await expect(connect({ model: true })).rejects.toThrow('must be a whole number');
});

test('a model that fails hides no certain change', async () => {
  const steps = failsThenWorks('npm test', 'pnpm test');
  const { run } = await withModel(everyRequest({ stopReason: 'refusal' }), steps);

  expect(await run('scan')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('+- Run `pnpm test`'),
  });
});

test('an invalid answer is asked for once more, and again by the next scan', async () => {
  const answers = { failures: () => ({ causes: 'many' }) };
  const { run, requests } = await withModel(answers);

  expect(await run('scan')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('wrong shape'),
  });
  expect(requests.splice(0).filter(({ job }) => job === 'failures')).toHaveLength(2);

  answers.failures = NOTHING_FOUND.failures;
  expect(await run('scan')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Nothing is worth changing'),
  });
  expect(requests.map(({ job }) => job)).toEqual(['failures']);
});
