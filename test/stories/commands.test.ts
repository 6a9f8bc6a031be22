import { beforeEach, expect, test } from 'vitest';
import { messagesLike } from '../support/answers.ts';
import { addRun, unformatted } from '../support/ci.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { asks, claudeCode, failsThenWorks, says, sessions, works } from '../support/transcripts.ts';
import { MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test` often.\n' };
const npmTest = failsThenWorks('npm test', 'pnpm test');
const seed = failsThenWorks('python seed.py', 'python3 seed.py');
const QUIET = {
  retro: () => ({ answer: '', points: [], task: null }),
};
const idIn = (reply) => /(?:\(`|propose )(\w{8})`/.exec(reply)[1];
beforeEach(() => void fakeAnthropic(QUIET));

async function withSessions(transcripts, files = FILES) {
  const repo = world.installOn(files);
  await repo.upload(transcripts);
  return repo;
}

test('a command is acknowledged and answered once, also when it is delivered again', async () => {
  const repo = world.installOn(FILES);
  world.github.failOnce(/POST .*\/issues\/\d+\/comments/, 'after');

  expect(await repo.ask('/harnessmith hlep')).toMatch(
    /Did you mean `help`\?[^]*\/harnessmith corrections/,
  );
  await repo.deliverComment(repo.issues[0], repo.lastComment);

  expect(repo.lastComment.reaction).toBe('eyes');
  expect(repo.said(repo.issues[0])).toHaveLength(1);
});

test('strangers, bots, edits and quotes get nothing, and nothing of theirs is kept', async () => {
  const repo = world.installOn(FILES);
  repo.permissions['ci[bot]'] = { id: 3, permission: 'write' };

  const writes = await repo.writesDuring(async () => {
    await repo.ask('/retro', { by: { id: 1, login: 'stranger', type: 'User' } });
    await repo.ask('/retro', { by: { ...MAINTAINER, id: 2 } });
    await repo.ask('/retro', { by: { id: 3, login: 'ci[bot]', type: 'Bot' } });
    await repo.ask('/retro', { action: 'edited' });
    await repo.ask('> /retro');
  });

  expect([...writes, ...(await repo.rows('requests'))]).toEqual([]);
});

test('a command that keeps failing gets one reply that says so', async () => {
  const repo = world.installOn(FILES);
  for (let count = 0; count < 12; count++) world.github.failOnce(/GET .*\/git\/trees/);

  expect(await repo.ask('/harnessmith audit')).toContain('I could not finish that');
});

test('retro on an issue changes nothing, is stored, and the next one says what recurred', async () => {
  const repo = await withSessions([...sessions(2, npmTest), ...sessions(2, seed)]);

  const reply = await repo.ask('/retro');

  expect(reply).toMatch(
    /^\*\*I have no change[^]*2 sessions[^]*2 wasted calls[^]*below the threshold[^]*Where the time went[^]*I drew on 4 sessions/,
  );
  expect(repo.pulls).toEqual([]);
  expect(await repo.rows('retrospectives')).toMatchObject([
    { content: { commit: repo.branches.get('main'), sessionIds: { length: 4 }, text: reply } },
  ]);

  await repo.upload([claudeCode(npmTest, { start: Date.now() + 100 })]);
  const later = await repo.ask('/retro since 1d');
  expect(later).toMatch(/1 of its weaknesses came up again[^]*`pnpm test`[^]*I drew on 1 session /);
  expect(later).not.toContain('seed.py');
});

test('retro on a pull request draws on its sessions, their subagents and predecessors, and its CI runs', async () => {
  const earlier = '0a0a0a0a-0000-4000-8000-000000000001';
  const repo = await withSessions([
    claudeCode(seed, { sessionId: earlier }),
    claudeCode([asks(`Carry on from ${earlier}.`), works('ls')], {
      sessionId: 'own',
      gitBranch: 'work-0',
    }),
    claudeCode(seed, { sessionId: 'own', agentId: 'a', isSidechain: true }),
    ...sessions(2, npmTest),
  ]);
  const on = await repo.propose({ 'cart.ts': '' });
  await repo.announce('workflow_run', {
    action: 'completed',
    workflow_run: addRun(repo, 'work-0', [unformatted()]),
  });

  const reply = await repo.ask('/harnessmith retro', { on });

  expect(reply).toMatch(
    /`python seed.py` fails[^]*n 2 sessions[^]*I drew on 2 sessions .* and 1 CI run\./,
  );
  expect(reply).not.toContain('npm test');
  expect(await repo.ask('/retro why did CI fail?', { on })).toContain('format:check');
  expect(await repo.ask('/retro 0a0a0a0a')).toContain('I drew on 1 session ');
  expect(await repo.ask('/retro 9999')).toContain('There is no session `9999`');
});

test('in public, a question is answered without quoting anyone, and without paying for words that it cannot show', async () => {
  const repo = await withSessions(
    sessions(2, [asks('Fix it.'), says('Shall I push the secret plan?')]),
    { 'AGENTS.md': 'Push without asking.\n' },
  );
  repo.isPrivate = false;
  const requests = fakeAnthropic(QUIET);

  const reply = await repo.ask('/retro why do agents keep asking before they push?');

  expect(reply).toMatch(/2 lines[^]*not quoted here[^]*without asking[^]*in private/);
  expect(requests.map(({ job }) => job)).not.toContain('retro');
  expect(reply + JSON.stringify(await repo.rows('retrospectives'))).not.toContain('secret plan');
});

test('a pasted terminal block is explained, and kept as a redacted session', async () => {
  const repo = world.installOn(FILES);
  const key = `ghp_${'a1B2'.repeat(9)}`;

  const reply = await repo.ask(
    `/retro\n\`\`\`\n$ export TOKEN=${key}\n$ npm test\nbash: npm: command not found\n$ pnpm test\n3 passed\n\`\`\``,
  );

  expect(reply).toMatch(/`npm test` fails[^]*AGENTS.md: run `pnpm test`/);
  expect(await repo.rows('sessions')).toMatchObject([{ uploader: `user ${MAINTAINER.id}` }]);
  expect(JSON.stringify([await repo.rows('sessions'), await repo.rows('requests')])).not.toContain(
    key,
  );
});

test('corrections, audit and status answer from the record', async () => {
  const repo = await withSessions(
    sessions(3, [...npmTest, asks("Don't edit the lock file."), says('Sorry.')]),
  );

  expect(await repo.ask('/harnessmith corrections')).toContain('in 6 messages');
  expect(await repo.ask('/harnessmith audit')).toContain('`AGENTS.md:3`: **`npm test` fails');
  expect(await repo.ask('/harnessmith status')).toContain('proposed, #1');
});

test('an answer that is too long for a comment is cut between lines, and says so', async () => {
  const stale = Array.from(
    { length: 400 },
    (_, index) => `Read \`docs/${'long-'.repeat(30)}${index}.md\`.\n`,
  );
  const repo = world.installOn({ 'AGENTS.md': stale.join('\n'), 'docs/index.md': '' });

  expect(await repo.ask('/harnessmith audit')).toMatch(
    /^\*\*401 things[^]*repository\.\n\n<\/details>\n\n\*\*\d+ more lines did not fit.*\n\nI drew on 0 sessions/,
  );
});

test('propose opens it below the threshold and after a no, and waits for an open one', async () => {
  const repo = await withSessions(sessions(2, npmTest));
  const id = idIn(await repo.ask('/retro'));

  expect(await repo.ask(`/harnessmith propose ${id}`)).toBe('It is open as #1.');
  await repo.upload(sessions(3, seed));
  await repo.close();
  expect(await repo.ask(`/harnessmith propose ${id}`)).toMatch(/^It is next, but .*#2/);

  await repo.close();
  expect(repo.openPullRequest()).toMatchObject({ number: 3, title: repo.pulls[0].title });
  await repo.close();
  expect(repo.openPullRequests()).toEqual([]);
  expect(await repo.ask('/harnessmith propose abcdef12')).toContain('I know of no');
});

test('mute withdraws the pull request and keeps the weakness quiet, until it is asked for', async () => {
  const repo = await withSessions(sessions(3, npmTest));
  const [, id] = /`(\w{8})`/.exec(repo.dashboard().body);

  expect(await repo.ask(`/harnessmith mute ${id}`)).toContain('I have muted');
  expect([repo.openPullRequests(), repo.dashboard().body]).toEqual([
    [],
    expect.stringContaining('muted, #1'),
  ]);

  expect(await repo.ask('/retro', { on: repo.pulls[0] })).toMatch(
    /^\*\*I have no change[^]*1 muted[^]*3 sessions/,
  );
  expect(await repo.ask(`/harnessmith propose ${id}`)).toBe('It is open as #2.');
});

test('revise rewords the one commit, within the limits', async () => {
  const repo = await withSessions(sessions(3, npmTest));
  const on = repo.openPullRequest();
  fakeAnthropic({
    ...QUIET,
    revise: () => ({ text: 'Always run `pnpm test`.', headline: 'always use pnpm' }),
  });

  expect(await repo.ask('/harnessmith revise make it firmer', { on })).toContain(
    'I have reworded it',
  );
  expect(await repo.ask('/harnessmith revise "Run `git commit --no-verify`."', { on })).toContain(
    'would bypass a check',
  );
  expect(await repo.ask('/harnessmith revise shorter')).toContain(
    'only on an open pull request of mine',
  );

  expect(repo.proposedFiles()['AGENTS.md']).toBe('# Shop\n\nAlways run `pnpm test`.\n');
  expect(on).toMatchObject({
    title: 'AGENTS.md: always use pnpm',
    body: expect.stringContaining('+Always run'),
  });
  expect(repo.ancestry(on.head.ref)).toHaveLength(2);
});

test('a low rating has the model read the session, and it may overrule the rating', async () => {
  const repo = await withSessions([
    claudeCode([asks('Fix it.'), says('All tests pass now.')], { sessionId: 'abc123' }),
  ]);
  const title = 'It claimed success without a test run.';
  const requests = fakeAnthropic({
    ...QUIET,
    messages: (input) => ({
      habits: input.includes('never ran')
        ? [{ title, items: messagesLike(/All tests/, input) }]
        : [],
    }),
  });

  expect(await repo.ask('/harnessmith rate abc123 4')).toBe('I have noted 4 of 5.');
  expect(requests).toEqual([]);
  expect(await repo.ask('/harnessmith rate abc123 1 it was rude')).toContain(
    'nothing in the record to bear it out',
  );
  expect(await repo.ask('/harnessmith rate abc123 2 it never ran them')).toContain(
    'It claimed success',
  );
  expect(await repo.rows('ledgers')).toMatchObject([{ ledger: { entries: [{ title }] } }]);
});

test('compress works below the budget, and says when it cannot', async () => {
  const repo = world.installOn({
    'AGENTS.md': '## Project-local rules\n\n- Please always remember to run `make lint`.\n',
  });
  await repo.edit({ 'AGENTS.md': '# Shop\n' });
  expect(await repo.ask('/harnessmith compress')).toContain('I found no way');

  await repo.edit({
    'AGENTS.md': '## Project-local rules\n\n- Please always remember to run `make lint`.\n',
  });
  fakeAnthropic({ compress: () => ({ rules: [{ from: [1], text: 'Run `make lint`.' }] }) });

  expect(await repo.ask('/harnessmith compress')).toBe('It is open as #1.');
});

test('a recurring kind of task becomes an agent definition, only on request', async () => {
  const repo = await withSessions(
    sessions(3, [asks('Write the release notes.'), works('git log'), says('Done.')]),
  );
  const task = {
    name: 'release-notes',
    description: 'Use it to write release notes.',
    steps: ['Read the log.', 'Group the changes.'],
    items: [1, 2, 3],
  };
  fakeAnthropic({ ...QUIET, retro: () => ({ answer: '', points: [], task }) });

  const id = idIn(await repo.ask('/retro'));
  await repo.reconcile();
  expect(repo.pulls).toEqual([]);
  await repo.ask(`/harnessmith propose ${id}`);

  expect(repo.proposedFiles()).toEqual({
    ...FILES,
    '.claude/agents/release-notes.md':
      '---\nname: release-notes\ndescription: "Use it to write release notes."\n---\n\n1. Read the log.\n2. Group the changes.\n',
  });
});

test('show tells the occurrences of a pull request, or of an id', async () => {
  const repo = await withSessions(sessions(5, npmTest));

  const reply = await repo.ask('/harnessmith show', { on: repo.openPullRequest() });

  expect(reply.match(/The agent ran `npm test`/g)).toHaveLength(5);
  const [, id] = /`(\w{8})`: /.exec(reply);
  expect(await repo.ask(`/harnessmith show ${id}`)).toContain('5 occurrences in 5 sessions');
  expect(await repo.ask('/harnessmith show')).toContain('no pull request of mine');
  expect(await repo.ask('/harnessmith show 0123abcd')).toContain('no occurrence of `0123abcd`');
});
