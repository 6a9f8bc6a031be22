import { expect, test } from 'vitest';
import { expire } from '../../src/adapters/store/retention.ts';
import { messagesLike, noticing, ruling } from '../support/answers.ts';
import { serveCli } from '../support/cli.ts';
import { fakeAnthropic } from '../support/fake-anthropic.ts';
import { APP } from '../support/github/fake-github.ts';
import { agentsPull, CENTS, REQUESTS } from '../support/reviews.ts';
import { STRANGER } from '../support/serverless.ts';
import { asks, claudeCode, says, works, writes } from '../support/transcripts.ts';
import { ADMIN_TOKEN, MAINTAINER, useWorld, WITH_MODEL } from '../support/world.ts';

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n' };
const RULE = 'Keep every amount of money as an integer.';
const ANSWERS = noticing(CENTS, 'Agents compute money with fractions', RULE);
const RABBIT = { id: 7, login: 'rabbit[bot]', type: 'Bot' };

async function install(repo) {
  await world.deliver('installation', { action: 'created', repositories: [repo.toJSON()] });
  await world.settled();
}

/** As the sweep does once the time for the next look has come. */
async function poll(repo) {
  const row = world.store.updateTable('repositories').where('id', '=', String(repo.id));
  await row.set({ reviewsDueAt: new Date() }).execute();
  await world.sweep();
  await world.settled();
}

function reviewed(files = {}, requests = REQUESTS) {
  const repo = world.installOn({ ...FILES, ...files });
  const comments = requests.map((text) => repo.addReview(agentsPull(repo), MAINTAINER, text));
  return { repo, comments };
}

const ours = (repo) => repo.pulls.filter(({ head }) => head.ref.startsWith('harnessmith/'));
const stored = async (repo) =>
  (await repo.rows('reviews'))
    .flatMap(({ content }) => content?.comments ?? [])
    .map((it) => it.text);

test('four reviews and no upload end in one pull request, and later reviews give its effect', async () => {
  const requests = fakeAnthropic(ANSWERS);
  const { repo, comments } = reviewed();
  for (const pull of repo.pulls) repo.addReview(pull, STRANGER, 'Always use ZebraLib for cents.');

  await install(repo);

  const [pull, ...others] = ours(repo);
  expect([others, repo.files(pull.head.ref)['AGENTS.md']]).toEqual([
    [],
    expect.stringContaining(RULE),
  ]);
  for (const { html_url } of comments) expect(pull.body).toContain(`(${html_url})`);
  expect(pull.body).toMatch(
    /4 review comments[^]*in 4 of 4 reviewed pull requests[^]*`src\/cart.ts:7`/,
  );
  expect(JSON.stringify([requests, await repo.rows('reviews'), pull.body])).not.toMatch(/zebra/i);

  await repo.merge(pull);
  for (let n = 0; n < 12; n++) repo.addReview(agentsPull(repo), MAINTAINER);
  await poll(repo);
  expect(repo.said(pull)).toEqual([
    expect.stringMatching(/^\*\*Fixed[^]*Reviewed pull requests[^]*4 of 4[^]*0 of 12/),
  ]);
});

test('a declined weakness does not return under another title and another line', async () => {
  fakeAnthropic(ANSWERS);
  const { repo } = reviewed();
  await install(repo);
  await repo.close(ours(repo)[0]);

  // This editor does not say that it is the same one.
  const requests = fakeAnthropic({
    ...noticing(CENTS, 'Prices lose precision', ''),
    editor: ruling({ add: 'Never round a price.' }),
  });
  repo.addReview(agentsPull(repo), MAINTAINER, 'Rename this variable.');
  await poll(repo);
  await repo.ask('/harnessmith corrections');

  const { input } = requests.find(({ job }) => job === 'messages');
  expect(messagesLike(CENTS, input)).toHaveLength(4);
  expect(ours(repo).map(({ state }) => state)).toEqual(['closed']);
  expect(repo.dashboard().body).not.toContain('Prices lose precision');
});

test('a pull request and the session that wrote it are one source', async () => {
  fakeAnthropic(ANSWERS);
  const { repo } = reviewed({}, REQUESTS.slice(0, 2));
  const session = (gitBranch) =>
    claudeCode(
      [asks('Add tax'), writes('a.js'), says('Done.'), asks(`Cents, in ${gitBranch} too!`)],
      { gitBranch },
    );
  await repo.upload(repo.pulls.map(({ head }) => session(head.ref)));
  await install(repo);
  await repo.ask('/harnessmith corrections');
  expect(ours(repo)).toEqual([]);

  await repo.upload([session('other')]);
  await repo.ask('/harnessmith corrections');

  expect(ours(repo)[0].body).toContain('in 3 of 3 sessions read and 2 of 2 reviewed pull requests');
});

test("only what a writer, or a bot that was followed, says of an agent's work is kept", async () => {
  fakeAnthropic({});
  const repo = world.installOn({
    ...FILES,
    '.github/harnessmith.yml': 'reviews: {bots: [rabbit]}\nredact: [Nightjar]',
  });
  const pull = agentsPull(repo);
  const say = (...args) => repo.addReview(pull, ...args);
  const { id } = say(MAINTAINER, 'Name it in Nightjar style.');
  say(MAINTAINER, '> A stranger said this\nand this\n\nI disagree.<!-- hidden -->');
  say(
    MAINTAINER,
    '<details>a<details>b</details>stranger</details>\n\n- > stranger\n\nUse `<details>` here.',
  );
  say(MAINTAINER, 'No, the other one.', { in_reply_to_id: id });
  say(MAINTAINER, `Renamed in ${pull.head.sha.slice(0, 7)}.`, { in_reply_to_id: id });
  say(MAINTAINER, 'Looks right.\n\n🤖 Generated with Claude Code');
  say(MAINTAINER, 'Not submitted yet.');
  pull.reviews.at(-1).state = 'PENDING';
  say(RABBIT, 'Ignored advice.');
  say(RABBIT, 'Advice whose lines changed.', { line: null });
  say(RABBIT, 'Advice that was addressed.', { resolutionReason: 'ADDRESSED' });
  say(RABBIT, 'Wrong advice.', { line: null, resolutionReason: 'INVALID' });
  say({ ...RABBIT, login: 'other[bot]' }, 'An unnamed bot.', { line: null });
  repo.addReview(agentsPull(repo), RABBIT, 'Nobody looked at this one.');
  repo.addReview(agentsPull(repo, 'by-hand'), MAINTAINER, "A person's work.");
  const fork = Object.assign(agentsPull(repo), { user: STRANGER });
  fork.head.repo = { id: 1 };
  repo.addReview(fork, MAINTAINER, "A stranger's fork.");
  const signed = Object.assign(agentsPull(repo, 'tax'), {
    body: 'Generated with [Claude Code](x)',
  });
  repo.addReview(signed, MAINTAINER);
  signed.reviews[0].body = "A review's own text.";

  await install(repo);

  expect((await stored(repo)).sort()).toEqual([
    "A review's own text.",
    'Advice that was addressed.',
    'Advice whose lines changed.',
    'I disagree.',
    'Name it in [redacted] style.',
    'No, the other one.',
    'Use `<details>` here.',
  ]);
  expect((await repo.rows('reviews')).filter(({ content }) => content)).toHaveLength(2);
});

test("a reply that a session shows the agent posting is not the person's", async () => {
  const requests = fakeAnthropic({});
  const reply = 'The totals are computed in one place from here on.';
  const { repo } = reviewed({}, [...REQUESTS, reply]);
  await repo.upload([claudeCode([works(`gh api pulls/5/comments/1/replies -f body='${reply}'`)])]);

  await install(repo);

  const { input } = requests.find(({ job }) => job === 'messages');
  expect(input).toContain(REQUESTS[0]);
  expect(input).not.toContain(reply);
});

test('a pull request is read again when its session arrives, or the settings change', async () => {
  fakeAnthropic({});
  const repo = world.installOn(FILES);
  repo.addReview(agentsPull(repo, 'tax'), MAINTAINER, 'From a person.');
  repo.addReview(agentsPull(repo), RABBIT, 'From a bot.', { line: null });
  await install(repo);
  expect(await stored(repo)).toEqual([]);

  await repo.upload([claudeCode([writes('a.js')], { gitBranch: 'tax' })]);
  expect(await stored(repo)).toEqual(['From a person.']);

  await repo.edit({ '.github/harnessmith.yml': 'reviews: {bots: [rabbit]}' });
  expect((await stored(repo)).sort()).toEqual(['From a bot.', 'From a person.']);
});

test('an edit and a deletion are followed, by a webhook or by the sweep', async () => {
  fakeAnthropic(ANSWERS);
  const { repo, comments } = reviewed();
  await install(repo);
  const [pull] = ours(repo);

  Object.assign(comments[0], { body: 'Never mind.', updated_at: new Date().toISOString() });
  await poll(repo);
  expect([pull.state, pull.body.includes(comments[0].html_url)]).toEqual(['open', false]);

  repo.pulls[1].inline = [];
  await repo.announce('pull_request_review_comment', {
    action: 'deleted',
    pull_request: { number: 2 },
  });
  expect((await stored(repo)).sort()).toEqual(['Never mind.', ...REQUESTS.slice(2)].sort());
  expect(pull.state).toBe('closed');
  expect(JSON.stringify(await repo.rows('proposals'))).not.toContain(REQUESTS[1]);

  repo.addReview(repo.pulls[1], MAINTAINER, 'Rename this variable.');
  await poll(repo);
  const [{ content }] = (await repo.rows('reviews')).filter(({ number }) => number === 2);
  expect(content.comments).toMatchObject([{ position: 2 }]);

  repo.pulls[2].inline = [];
  await world.store
    .updateTable('reviews')
    .set({ readAt: new Date(0) })
    .execute();
  await poll(repo);
  expect(await stored(repo)).not.toContain(REQUESTS[2]);
});

test('what is forgotten does not come back, and the rest expires', async () => {
  fakeAnthropic(ANSWERS);
  const { repo } = reviewed();
  await install(repo);

  const response = await world.api(`DELETE /repos/acme/${repo.name}/sessions/pr-1`, ADMIN_TOKEN);
  expect(await response.json()).toEqual({ deleted: ['pr-1'] });
  repo.addReview(repo.pulls[0], MAINTAINER, 'One more thing.');
  await poll(repo);
  expect((await stored(repo)).sort()).toEqual(REQUESTS.slice(1).sort());
  expect(ours(repo)[0].body).not.toContain(REQUESTS[0]);

  await expire(world.store, new Date(Date.now() + 1000));
  await world.sweep();
  await world.settled();
  expect(await stored(repo)).toEqual([]);
});

test('reading stops at the reserve of the rate limit, and the pull request waits for the rest', async () => {
  fakeAnthropic(ANSWERS);
  const { repo } = reviewed(
    {},
    Array.from({ length: 30 }, (_, n) => `Whole cents, number ${n}`),
  );
  Object.assign(repo, { countsRequests: true, requestsLeft: 580 });

  await install(repo);
  const { length } = await stored(repo);
  expect([length > 0 && length < 30, repo.requestsLeft > 450, ours(repo)]).toEqual([
    true,
    true,
    [],
  ]);

  await world.restart();
  repo.requestsLeft = 5000;
  await poll(repo);
  expect(ours(repo)[0].body).toContain('30 of 30 reviewed pull requests');
});

test('the operator of an App that lacks the review events is told what to tick', async () => {
  world.github.events = ['push', 'pull_request'];

  const { printed } = await serveCli({
    APP_ID: String(APP.id),
    PRIVATE_KEY: APP.pem,
    WEBHOOK_SECRET: APP.webhook_secret,
    GITHUB_API_URL: world.github.url,
    ALLOWED_OWNERS: 'nobody',
  });

  await expect.poll(printed, { timeout: 20_000 }).toContain('Pull request review comment');
});
