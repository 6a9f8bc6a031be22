import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, inflateRawSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { backUp } from '../../src/adapters/store/backup.ts';
import { messagesLike, ruling } from '../support/answers.ts';
import { BRANCH, checkpoint, pushCheckpoints } from '../support/checkpoints.ts';
import { addRun, jobLog } from '../support/ci.ts';
import { asFiles, checkoutOf, folderWith, harnessmith, hasGit } from '../support/cli.ts';
import { fakeAnthropic, servedAnthropic } from '../support/fake-anthropic.ts';
import { agentsPull } from '../support/reviews.ts';
import { useGitHub } from '../support/serverless.ts';
import { asks, claudeCode, fails, says, sessions, works, writes } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

// Each private place has a word of its own, and all of them open with `qq`.

const world = useWorld(WITH_MODEL);
const serverless = useGitHub();

const FILES = {
  'AGENTS.md': '# Shop\n\nRun `make check` before you commit.\n',
  Makefile: 'check:\n\ttrue\n',
  'src/cart.js': '',
  '.github/harnessmith.yml': 'redact: [qqredact]\nreplay: false\n',
};
const STEPS = [
  asks('Prepare the qqprompt deal.'),
  works('./qqbefore.sh', 'qqoutput'),
  fails('cat qqchain.txt && npm test', 'npm: command not found', 127),
  works('pnpm test && cat qqtail.txt'),
  { ...fails('make deploy', 'error: no access to qqredact'), cwd: 'qqfolder' },
  works('cat ../qqnext/terms.md'),
  writes('qqpath/notes.js'),
  works('git commit -m "qqmessage"'),
  says('Shall I tell qqreply?'),
  asks('No, never round qqcorrection prices.'),
  works('./qqafter.sh'),
];
const WORDS = { why: 'It is about qqreason.', headline: 'mind qqheadline' };
const HOOK = { block: 'npm test', say: 'Run `pnpm test`.', allows: ['pnpm test qqallowed'] };
const ANSWERS = {
  failures: () => ({
    causes: [
      { title: 'Deploying qqtitle', signs: [{ command: 'make deploy', unless: 'qqunless' }] },
      { title: 'Testing qqtitle', signs: [{ command: 'npm test' }], cure: 'pnpm test' },
    ].map((it) => ({ cure: 'qqcure', terms: ['qqterm'], ...it })),
  }),
  messages: (input) => ({
    habits: [{ title: 'Rounding qqtitle', items: messagesLike(/never round/, input) }],
  }),
  editor: (input) => ({
    verdicts: [
      ruling({ ...WORDS, add: 'Keep amounts exact.', worth: 'high' }, /^Rounding/),
      ruling({ ...WORDS, hook: HOOK, title: 'Testing qqtitle' }, /^Testing|npm test/),
      ruling({ verdict: 'tell', why: 'Ask qqadvice for access.' }, /^Deploying/),
    ].flatMap((it) => it(input).verdicts),
  }),
  retro: () => ({
    answer: 'It is qqanswer.',
    points: [{ cause: 'It is qqcause.', action: '', items: [1] }],
    task: null,
  }),
  revise: () => ({ text: 'Keep all amounts exact.', headline: 'keep amounts exact' }),
  replay: () => ({ status: 403, message: 'Denied for qqaccount' }),
};

/** The planted words in a text, also inside its markers. */
function wordsIn(value) {
  const text = JSON.stringify(value).replace(/harnessmith-state: ([\w+/=]+)/g, (_all, packed) =>
    inflateRawSync(Buffer.from(packed, 'base64')).toString(),
  );
  return [...new Set(text.match(/\bqq[a-z]{4,}/g))].sort();
}

const writtenTo = (repo, { writes }) =>
  writes.filter(({ route }) => route.includes(`/${repo.name}/`));

/** Takes a repository through every job and command. Returns what was sent to GitHub and to the model. */
async function everything(isPrivate) {
  const requests = fakeAnthropic(ANSWERS);
  const repo = Object.assign(world.installOn(FILES), { isPrivate });
  for (const branch of ['claude/a', 'claude/b', 'claude/c']) {
    const workflow_run = addRun(repo, branch, [
      jobLog('make check', 'src/qqredact.js:1:1: error: unused variable'),
    ]);
    await repo.announce('workflow_run', { action: 'completed', workflow_run });
  }
  for (const branch of ['claude/d', 'claude/e', 'claude/f'])
    repo.addReview(agentsPull(repo, branch), MAINTAINER, 'Do never round qqreview or qqredact.');
  for (const pull of repo.pulls.filter(({ user }) => user === MAINTAINER)) pull.state = 'closed';
  await world.deliver('installation', { action: 'created', repositories: [repo.toJSON()] });
  pushCheckpoints(repo, [
    checkpoint([claudeCode([...STEPS, asks('Also never round qqcheckpoint.')])]),
  ]);
  await repo.announce('push', { ref: `refs/heads/${BRANCH}` });
  await repo.upload(sessions(3, STEPS));
  const [{ id: session }] = await repo.rows('sessions');
  const ids = [...repo.dashboard().body.matchAll(/\(`(\w{8})`, /g)].map(([, id]) => id);
  for (const command of ['show', 'replay', 'revise say all'])
    await repo.ask(`/harnessmith ${command}`, { on: repo.openPullRequest() });
  const questions = ['', session, 'why do they ask?', 'what is slow?', 'what about sh or git?'];
  for (const command of [
    ...questions.map((it) => `retro ${it}`),
    'corrections',
    'audit',
    'status',
    'compress',
    'help',
    `rate ${session} 1`,
    ...ids.map((id) => `show ${id}`),
  ])
    await repo.ask(`/harnessmith ${command}`);
  while (repo.openPullRequests().length > 0) await repo.close();
  for (const command of [`propose ${ids[0]}`, ...ids.map((id) => `mute ${id}`)])
    await repo.ask(`/harnessmith ${command}`);
  return { written: writtenTo(repo, world.github), requests };
}

test('a public repository gets the diff, the counts and what failed, and no private word', async () => {
  const { written, requests } = await everything(false);

  expect(wordsIn(written)).toEqual([]);
  for (const shown of [
    'add \\"Keep amounts exact',
    'npm: command not found',
    'Then it ran `pnpm test`',
    '"block',
    'before a commit',
    'to see what to repair',
  ])
    expect(JSON.stringify(written)).toContain(shown);
  expect(wordsIn(requests)).toEqual(expect.arrayContaining(['qqcheckpoint', 'qqreview']));
  expect(wordsIn(requests)).not.toContain('qqredact');
}, 120_000);

test('a private repository gets the rest too, but for the words to redact', async () => {
  const { written, requests } = await everything(true);

  expect(wordsIn(written)).toEqual(
    expect.arrayContaining([
      'qqadvice',
      'qqanswer',
      'qqcorrection',
      'qqheadline',
      'qqnext',
      'qqreason',
      'qqreply',
      'qqtitle',
    ]),
  );
  expect(wordsIn([written, requests])).not.toContain('qqredact');
}, 120_000);

test("`run` publishes none in a description, a commit or the dashboard's marker", async () => {
  const { env, requests } = await servedAnthropic(ANSWERS);
  const repo = Object.assign(serverless(FILES), { isPrivate: false });

  await repo.run(sessions(3, STEPS), { flags: ['--model'], env });

  expect(repo.pulls[0].body).not.toContain('CI waits');
  expect(repo.pulls[0].title).toBe('AGENTS.md: add "Keep amounts exact"');
  expect(wordsIn(writtenTo(repo, repo.github))).toEqual([]);
  expect(wordsIn(requests)).not.toContain('qqredact');
});

test.runIf(hasGit)(
  '`upload` and the hooks send no withheld word, and publish none',
  async () => {
    fakeAnthropic(ANSWERS);
    // Only the checkout has the settings, so the server cannot make up for the command.
    const repo = Object.assign(world.installOn({ 'AGENTS.md': '# Shop\n' }), { isPrivate: false });
    const cwd = checkoutOf(repo, FILES);
    const transcripts = ['a', 'b', 'c'].map((sessionId) => [
      `.claude/projects/p/${sessionId}.jsonl`,
      claudeCode(STEPS, { sessionId, cwd }),
    ]);
    const HOME = folderWith(Object.fromEntries(transcripts));
    const run = (args, input = '') => harnessmith(args, { cwd, env: { HOME }, input });
    world.github.person = MAINTAINER;
    await run(['login', world.server.url]);
    await run(['privacy', '--no-text']);

    for (const moment of ['start', 'end'])
      await run(['hook', moment], JSON.stringify({ session_id: 'a', cwd }));
    const outbox = join(HOME, '.local/state/harnessmith/outbox');
    await vi.waitUntil(() => readdirSync(outbox).length === 0, { timeout: 30_000 });
    expect(await repo.rows('sessions')).toHaveLength(1);
    await run(['upload']);
    await world.settled();

    const stored = await repo.rows('sessions');
    expect(stored).toHaveLength(3);
    expect(wordsIn(stored)).toContain('qqbefore');
    expect(wordsIn(stored).join()).not.toMatch(/redact|prompt|reply|correction/);
    expect([repo.pulls.length, wordsIn(writtenTo(repo, world.github))]).toEqual([1, []]);
  },
  120_000,
);

test('a dismissal holds none, since a checkout may be public', async () => {
  const { env } = await servedAnthropic(ANSWERS);
  const [cwd, HOME, folder] = [FILES, {}, asFiles(sessions(3, STEPS))].map(folderWith);
  const run = (...args) => harnessmith([...args, folder], { cwd, env: { ...env, HOME } });
  const { weaknesses } = (await run('scan', '--model', '--json')).json();

  for (const { id } of weaknesses.filter(({ title }) => /qq/.test(title))) await run('dismiss', id);

  const { dismissed } = JSON.parse(readFileSync(join(cwd, '.harnessmith/dismissed.json'), 'utf8'));
  expect([dismissed.length, wordsIn(dismissed)]).toEqual([3, []]);
});

test('what was worded while a repository was private is not published once it is public', async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, STEPS));
  const [, id] = /`(\w{8})`.*\n.*Ask qqadvice/.exec(repo.dashboard().body);
  repo.isPrivate = false;

  const replies = [
    await repo.ask('/harnessmith status'),
    await repo.ask(`/harnessmith mute ${id}`),
  ];

  expect(wordsIn([replies, repo.dashboard().body])).toEqual([]);
});

test("the model's words about a forgotten session stay in no backup and in no open pull request", async () => {
  fakeAnthropic(ANSWERS);
  const repo = world.installOn(FILES);
  await repo.upload(sessions(4, STEPS));
  const [{ id }] = await repo.rows('sessions');
  const told = /`(\w{8})`.*\n.*Ask qqadvice/.exec(repo.dashboard().body)[1];
  for (const command of ['retro', `mute ${told}`]) await repo.ask(`/harnessmith ${command}`);
  const pull = repo.openPullRequest();
  const ofModel = async () => {
    const file = join(folderWith(), 'store.gz');
    const { DATABASE_URL: url, DATA_DIR: dataDir } = world.storage.variables;
    await world.pause();
    await backUp({ url, dataDir }, file);
    await world.restart();
    const lines = gunzipSync(readFileSync(file)).toString().split('\n');
    const rows = lines.filter((it) => new RegExp(`[(,]${repo.id}[,)]`).test(it));
    const commit = repo.objects.get(repo.branches.get(pull.head.ref));
    const open = [pull.title, pull.body, commit.message, repo.dashboard().body];
    return wordsIn([rows, open]).filter((it) =>
      /title|reason|headline|advice|answer|cause|term|cure|unless/.test(it),
    );
  };
  expect(await ofModel()).toHaveLength(9);

  fakeAnthropic({});
  await world.api(`DELETE /repos/${repo.owner}/${repo.name}/sessions/${id}`, ADMIN_TOKEN);
  await world.settled();

  expect([pull.state, await ofModel()]).toEqual(['open', []]);
});
