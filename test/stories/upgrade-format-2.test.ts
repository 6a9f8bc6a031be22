import { describe, expect, test, vi } from 'vitest';
import { noticing } from '../support/answers.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { decisionOn, fakeAnthropic } from '../support/fake-anthropic.ts';
import {
  CHECKOUT,
  earlier,
  EXPIRE_ALL,
  failCi,
  fixture,
  later,
  upgradeFromFormat2,
  withMarkers,
} from '../support/format-2.ts';
import { loopback } from '../support/loopback.ts';
import { useGitHub } from '../support/serverless.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';

// Each run is a process that builds its store, which takes seconds.
vi.setConfig({ testTimeout: 180_000 });

const KEEP_ALL = { RETENTION_DAYS: '36500' };
const IDS = {
  npm: 'b739a77b',
  python: '2fbcb323',
  alembic: '009baaa5',
  compose: 'f31bc366',
  changelog: '9cfb858c',
  ci: 'fa89068f',
};
const NINE_REPEATS = /#1 AGENTS.*\b9 of \d+/;
const FIXED = /\bfixed\b/i;
const DECLINED_LINE = 'Add a changelog entry for each change that users can see.';
const OTHER_LINE = 'Record what you did in the changelog before you finish.';
const retitled = (line) => noticing(/changelog/i, 'Agents leave the release notes stale', line);

/** A weakness's entry in the status. The count shows that the later evidence went to it. */
const listed = (name, state, count = '\\d+') =>
  new RegExp(`${IDS[name]}.*${state}\\b.*\\n.* in (?:${count}) `);
const titlesAfter = (count, repo) => repo.pulls.slice(count).map(({ title }) => title);

async function ask(world, query, input = {}) {
  const response = await world.api(`POST /repos/acme/shop/history/${query}`, 'hsm_sample', input);
  return (await response.json()).text;
}

const said = (pull) => pull.conversation.map(({ body }) => body).join('\n');

// Only one pull request is open at a time, so a test that expects no new one closes that one first.

describe('the store', () => {
  const world = useWorld(KEEP_ALL);

  test('opens whole: its sessions, token, decisions and retrospective', async () => {
    const asPerson = "update harnessmith.sessions set uploader = 'user 500' where id = 'python-24'";
    const repo = await upgradeFromFormat2(world, asPerson);
    expect((await repo.rows('sessions')).filter(({ login }) => login)).toMatchObject([
      { login: 'maintainer', format: 'claude-code' },
    ]);
    expect((await fetch(`${world.server.url}/setup?key=sample`)).status).toBe(410);
    expect((await fetch(world.server.checksUrl)).status).toBe(200);

    await repo.upload(later('python', 1));

    const status = await ask(world, 'status');
    expect(status).toMatch(/\b21 sessions/);
    expect(status).toMatch(listed('npm', 'merged, #1'));
    expect(status).toMatch(listed('changelog', 'declined, #4'));
    expect(await ask(world, 'show', { session: 'python-24', line: 3 })).toContain(
      'python: command not found',
    );
    expect(await ask(world, 'retro')).toMatch(/since the last retrospective/i);
  });

  describe.each([
    ['are still stored', '', '7'],
    ['have expired', EXPIRE_ALL, '3|7'],
  ])('when its sessions %s', (_state, statement, count) => {
    test('more evidence of what was declined or muted opens nothing, and a new mistake does', async () => {
      const repo = await upgradeFromFormat2(world, statement);
      await repo.close();

      await repo.upload([...later('python'), ...later('alembic')]);
      await failCi(repo, 33, 3);

      expect(titlesAfter(6, repo)).toEqual([]);
      const status = await ask(world, 'status');
      expect(status).toMatch(listed('python', 'declined, #2', count));
      expect(status).toMatch(listed('alembic', 'muted, #3', count));
      expect(status).toMatch(listed('ci', 'declined, #5', count));

      await repo.upload(later('rake'));
      expect(titlesAfter(6, repo)).toEqual([expect.stringContaining('bundle exec rake')]);
    });

    test('a merged mistake that goes on is not called fixed', async () => {
      const repo = await upgradeFromFormat2(world, statement);

      // One at a time, since the effect is reported as soon as it is clear.
      for (const session of later('npm', 9)) await repo.upload([session]);

      const status = await ask(world, 'status');
      expect(status).toMatch(NINE_REPEATS);
      expect(status + said(repo.pulls[0])).not.toMatch(FIXED);
    });

    test('an open pull request stays open, with more evidence or none', async () => {
      const repo = await upgradeFromFormat2(world, statement);

      await repo.reconcile();
      await repo.upload(later('compose'));

      expect(repo.openPullRequests()).toMatchObject([{ number: 6, conversation: [] }]);
      expect(await ask(world, 'status')).toMatch(listed('compose', '#6', count));
    });
  });
});

describe('the store, with a model', () => {
  const world = useWorld({ ...KEEP_ALL, ...WITH_MODEL });

  // Stored messages link the two titles. Once those have expired, only the same change does.
  test.each([
    ['are still stored', '', OTHER_LINE, '7'],
    ['have expired', EXPIRE_ALL, DECLINED_LINE, '3|7'],
  ])(
    'a declined topic does not return under another title when its sessions %s',
    async (_state, statement, line, count) => {
      fakeAnthropic(retitled(line));
      const repo = await upgradeFromFormat2(world, statement);
      await repo.close();
      await world.ageSurveys();

      await repo.upload(later('changelog'));

      expect(titlesAfter(6, repo)).toEqual([]);
      const status = await ask(world, 'status');
      expect(status).toMatch(listed('changelog', 'declined, #4', count));
      const underOtherId = new RegExp(`^(?!.*${IDS.changelog}).*release notes`, 'm');
      expect(status).not.toMatch(underOtherId);
    },
  );
});

describe('the markers, read by `run`', () => {
  const repositoryWith = useGitHub();

  test('more evidence of what was declined or muted opens nothing, and a new mistake does', async () => {
    const repo = withMarkers(repositoryWith());
    repo.pulls[3].state = 'closed';
    const evidence = [...later('python'), ...later('alembic')];

    await repo.run(evidence);

    expect(titlesAfter(4, repo)).toEqual([]);
    expect(repo.issues[0].body).toMatch(listed('python', 'declined, #2', '3|7'));
    expect(repo.issues[0].body).toMatch(listed('alembic', 'muted, #3', '3|7'));

    // This run reads the markers as the last one left them.
    await repo.run([...evidence, ...later('rake')]);
    expect(titlesAfter(4, repo)).toEqual([expect.stringContaining('bundle exec rake')]);
  });

  test('a merged mistake that goes on is not called fixed', async () => {
    const repo = withMarkers(repositoryWith());

    await repo.run([...earlier('npm'), ...later('npm', 9)]);

    expect(repo.issues[0].body).toMatch(NINE_REPEATS);
    expect(repo.issues[0].body + said(repo.pulls[0])).not.toMatch(FIXED);
  });

  test('an open pull request stays open, with more evidence or none', async () => {
    const repo = withMarkers(repositoryWith());

    await repo.job();
    await repo.run(later('compose'));

    expect(repo.pulls.slice(3)).toMatchObject([{ state: 'open', conversation: [] }]);
    expect(repo.issues[0].body).toMatch(listed('compose', '#4', '3|7'));
  });
});

describe('the markers, read by an App that is installed afterwards', () => {
  const world = useWorld(KEEP_ALL);

  async function install(stateOfLastPull = 'open') {
    const repo = withMarkers(world.installOn());
    repo.pulls[3].state = stateOfLastPull;
    await world.deliver('installation', { action: 'created', repositories: [repo.toJSON()] });
    await world.settled();
    return repo;
  }

  test('more evidence of what was declined or muted opens nothing, and a new mistake does', async () => {
    const repo = await install('closed');

    await repo.upload([...later('python'), ...later('alembic')]);

    expect(titlesAfter(4, repo)).toEqual([]);
    expect(repo.dashboard().body).toMatch(listed('python', 'declined, #2', '3|7'));
    expect(repo.dashboard().body).toMatch(listed('alembic', 'muted, #3', '3|7'));

    await repo.upload(later('rake'));
    expect(titlesAfter(4, repo)).toEqual([expect.stringContaining('bundle exec rake')]);
  });

  test('a merged mistake that goes on is not called fixed', async () => {
    const repo = await install();

    for (const session of later('npm', 9)) await repo.upload([session]);

    expect(repo.dashboard().body).toMatch(NINE_REPEATS);
    expect(repo.dashboard().body + said(repo.pulls[0])).not.toMatch(FIXED);
  });

  test('an open pull request stays open, with more evidence or none', async () => {
    const repo = await install();

    await repo.reconcile();
    await repo.upload(later('compose'));

    expect(repo.openPullRequests()).toMatchObject([{ number: 4, conversation: [] }]);
    expect(repo.dashboard().body).toMatch(listed('compose', '#4', '3|7'));
  });
});

describe('dismissed.json', () => {
  const DISMISSED = { '.harnessmith/dismissed.json': fixture('dismissed.json') };
  const [python, lint, changelog] = JSON.parse(fixture('dismissed.json')).dismissed;

  // The file holds only the title of what the model found, so the model must be shown it and name it.
  test.each([
    ['a failing command', python.id, 'python', []],
    ['a skipped check', lint.id, 'lint', []],
    ['what only the model found, under another title,', changelog.id, 'changelog', ['--model']],
  ])('%s stays dismissed on a new machine', async (_what, id, mistake, flags) => {
    const { url } = await loopback(({ body }, response) => {
      const [status, text, headers] = decisionOn(JSON.parse(body), retitled(OTHER_LINE)).response;
      response.writeHead(status, headers).end(text);
    });
    const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
    const args = ['scan', folderWith(asFiles(later(mistake))), '--json', ...flags];
    const scan = async (files) => (await harnessmith(args, { cwd: folderWith(files), env })).json();

    expect(await scan(CHECKOUT)).toMatchObject({ pullRequest: { title: expect.any(String) } });
    expect(await scan({ ...CHECKOUT, ...DISMISSED })).toMatchObject({
      weaknesses: [],
      dismissed: [id],
      pullRequest: null,
    });
  });
});
