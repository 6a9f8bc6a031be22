import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { noticing, ruling } from '../support/answers.ts';
import { fakeAnthropic, servedAnthropic } from '../support/fake-anthropic.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { useWorld, WITH_MODEL } from '../support/world.ts';
import {
  asks,
  fails,
  failsThenWorks,
  says,
  sessions,
  sessionsToCome,
} from '../support/transcripts.ts';

vi.setConfig({ testTimeout: 180_000 });

const world = useWorld(WITH_MODEL);
const FILES = { 'AGENTS.md': '# Shop\n\nRun `npm test`.\n' };
const npmTest = failsThenWorks('npm test', 'pnpm test');
const noDatabase = [asks('Seed it.'), fails('make seed', 'Error: connection refused'), says('No.')];

/** Each weakness in a text, in the terminal's form or in Markdown, as `title id state: count`. */
function entriesIn(text) {
  const entry =
    /([^\n]*?) \(`(\w{8})`, ([a-z ]+)(?:, #\d+)?\) (\d+ times? in \d+ \w+, last on [\d-]+)/g;
  const lines = text
    .replaceAll('**', '')
    .replace(/\n +(?![ -])/g, ' ')
    .replace(/^- (?:`\S+`: )?/gm, '');
  return [...lines.matchAll(entry)].map(
    ([, title, id, state, count]) => `${title} ${id} ${state}: ${count}`,
  );
}

function checkoutWith(files) {
  const options = { cwd: folderWith(files), env: { HOME: folderWith() } };
  return { ...options, run: (...args) => harnessmith(args, options) };
}

test('every view gives the same ids, titles, counts and states', async () => {
  const model = {
    ...noticing(/cents/, 'Agents compute money with fractions'),
    retro: () => ({ answer: '', points: [], task: null }),
    editor: ruling(
      { verdict: 'tell', why: 'Add a lint rule for money in `eslint.config.js`.' },
      /^Agents/,
    ),
  };
  const corrected = [
    asks('Add tax.'),
    says('Done.'),
    asks('No, keep money in cents.'),
    says('Yes.'),
  ];
  const transcripts = [
    ...sessions(3, npmTest),
    ...sessions(4, noDatabase),
    ...sessions(3, corrected),
  ];
  const [folder, { run, ...options }] = [folderWith(asFiles(transcripts)), checkoutWith(FILES)];
  const { env } = await servedAnthropic(model);
  const judging = { ...options, env: { ...options.env, ...env } };
  const { weaknesses } = (await harnessmith(['scan', folder, '--model', '--json'], judging)).json();
  const client = new Client({ name: 'test', version: '1' });
  const args = [resolve('dist/cli/main.js'), 'mcp', folder];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, ...options }));
  onTestFinished(() => client.close());

  const all = entriesIn((await run('scan', folder, '--waiting')).stdout);
  expect(weaknesses.slice(0, 2)).toMatchObject([
    { state: 'ready', sessions: 3 },
    { state: 'for a person', sessions: 3 },
  ]);
  const [change, tell] = weaknesses.map(({ id, state, title }) =>
    all.find((it) => it.startsWith(`${title}. ${id} ${state}`)),
  );
  expect(all).toEqual([change, tell]);
  for (const [view, expected] of Object.entries({
    status: all,
    retro: all,
    audit: all,
    corrections: [tell],
  })) {
    const { content } = await client.callTool({ name: view, arguments: {} });
    const texts = [(await run(view, folder)).stdout, content[0].text];
    expect([view, ...texts.map(entriesIn)]).toEqual([view, expected, expected]);
  }
  expect(weaknesses).toMatchObject((await run('status', folder, '--json')).json().weaknesses);

  fakeAnthropic(model);
  const repo = world.installOn(FILES);
  await repo.upload(transcripts);
  // Only the App knows of its pull request.
  const onGitHub = [change.replace('ready', 'proposed'), tell];
  expect(entriesIn(repo.dashboard().body)).toEqual(onGitHub);
  for (const view of ['status', 'retro', 'audit'])
    expect([view, entriesIn(await repo.ask(`/harnessmith ${view}`))]).toEqual([view, onGitHub]);
  expect(entriesIn(await repo.ask('/harnessmith corrections'))).toEqual([tell]);
});

test('in a checkout, done hides a weakness until later sessions reach the threshold', async () => {
  const { run, cwd } = checkoutWith(FILES);
  const folders = [folderWith(asFiles(sessions(4, noDatabase)))];
  const scan = async (...flags) => run('scan', ...folders, ...flags);
  const [{ id }] = (await scan('--json')).json().weaknesses;

  await run('done', id.slice(0, 4), ...folders);
  folders.push(folderWith(asFiles(sessionsToCome(2, noDatabase))));
  expect((await scan('--json')).json()).toMatchObject({ weaknesses: [], done: [id] });

  folders.push(folderWith(asFiles(sessionsToCome(1, noDatabase))));
  expect((await scan()).stdout.replace(/\s+/g, ' ')).toMatch(
    /Needs a person .* came back\) 7 times in 7 sessions.* since it was marked done on/,
  );

  await run('dismiss', id, ...folders);
  expect((await scan('--json')).json()).toMatchObject({ weaknesses: [], dismissed: [id] });
  const file = readFileSync(join(cwd, '.harnessmith/dismissed.json'), 'utf8');
  expect(JSON.parse(file).dismissed).toHaveLength(1);
});

test('in the App, done withdraws the pull request, and a new one says that it came back', async () => {
  fakeAnthropic({});
  const repo = world.installOn(FILES);
  await repo.upload(sessions(3, npmTest));
  const [, id] = /`(\w{8})`/.exec(repo.dashboard().body);

  expect(await repo.ask(`/harnessmith done ${id}`)).toContain(`I have marked \`${id}\` done`);
  await repo.upload(sessionsToCome(2, npmTest));
  expect([repo.openPullRequests(), entriesIn(repo.dashboard().body)]).toEqual([[], []]);

  await repo.upload(sessionsToCome(1, npmTest));
  expect(repo.openPullRequests()).toHaveLength(1);
  expect(repo.dashboard().body).toMatch(/proposed, #\d\)\n.*It has come back since #1\./);
});
