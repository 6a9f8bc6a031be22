import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { loopback } from '../support/loopback.ts';
import { UNREGISTERED, useWorld } from '../support/world.ts';
import { checkoutOf } from './agents/checkout.ts';
import { environmentOf, runAgent } from './agents/run-agent.ts';

const world = useWorld(UNREGISTERED);

// The script is not executable, so the instructions are wrong.
const FILES = { 'AGENTS.md': 'Run `./check.sh` after a change.\n', 'check.sh': 'echo Passed\n' };
const COMMIT = 'git add -A && git commit -m Notes';

/** Goes through the set-up pages, and returns the lines that the last one gives to paste. */
async function registerApp() {
  const { setupUrl, url } = world.server;
  const submit = async (address, fields) =>
    (await fetch(address, { method: 'POST', body: new URLSearchParams(fields) })).text();
  const proxyUrl = `${url}/api/github/webhooks`;
  const form = await submit(setupUrl, { publicUrl: url, proxyUrl, organisation: 'acme' });
  const manifest = /value="([^"]*)"/.exec(form)[1].replaceAll('&quot;', '"');
  const page = await submit(/action="([^"]*)"/.exec(form)[1], { manifest });
  return /<pre>([^]*?)<\/pre>/.exec(page)[1];
}

/** Someone with write access and a new clone, on a machine that has nothing of Harnessmith. */
function teammate(repo, agent, person, registry) {
  repo.permissions[person.login] = { id: person.id, permission: 'write' };
  const { cwd, home, git } = checkoutOf(repo, repo.files());
  const npmrc = `prefix=${home}/.local\nregistry=${registry.url}\nupdate-notifier=false\n`;
  writeFileSync(join(home, '.npmrc'), npmrc);
  const path = [join(home, '.local/bin')];

  async function paste(lines) {
    world.github.person = person;
    const options = { cwd, env: environmentOf(home, path) };
    return (await promisify(execFile)('sh', ['-ec', lines], options)).stdout;
  }

  /** Commits what is new in the clone, and tells GitHub. */
  function push() {
    git('add', '-A');
    const names = git('diff', '--cached', '--name-only').split('\n');
    git('commit', '-m', 'Upload sessions');
    return repo.edit(
      Object.fromEntries(names.map((it) => [it, readFileSync(join(cwd, it), 'utf8')])),
    );
  }

  /** One session with the mistake. Checks what its hooks stored. */
  async function work(file) {
    // The session moves HEAD, so a commit that was read at its end would be the wrong one.
    const commit = git('rev-parse', 'HEAD');
    const prompt = `Write ${file}.`;
    const steps = [
      { write: file, content: 'Hello\n' },
      { shell: './check.sh' },
      { shell: 'sh ./check.sh' },
      { shell: COMMIT },
      { say: 'Committed.' },
    ];
    await runAgent(agent, { cwd, home, path, steps, prompt });
    await world.settled();

    expect(git('rev-parse', 'HEAD~')).toBe(commit);
    expect(
      (await repo.rows('sessions')).find((it) => it.session.events[0].text === prompt),
    ).toMatchObject({
      uploader: `user ${person.id}`,
      session: {
        format: agent,
        commit,
        branch: 'main',
        skippedCount: 0,
        events: [
          { type: 'prompt', author: 'person' },
          { type: 'call', kind: 'edit', outcome: 'ok', paths: [file] },
          { type: 'call', kind: 'shell', command: './check.sh', outcome: 'failed' },
          { type: 'call', kind: 'shell', command: 'sh ./check.sh', outcome: 'ok' },
          { type: 'call', kind: 'shell', command: COMMIT, outcome: 'ok' },
          { type: 'reply', text: 'Committed.' },
        ],
      },
    });
  }

  return { paste, push, work };
}

/** One agent's sessions that start within a minute count as one, and real agents use the real clock. */
async function letAnHourPass() {
  const startedAt = JSON.stringify(new Date(Date.now() - 3_600_000));
  await sql`update harnessmith.sessions
    set session = jsonb_set(session::jsonb, '{startedAt}', ${startedAt}::text::jsonb)`.execute(
    world.store,
  );
}

test('from an empty server to a pull request, with Claude Code and Codex', async () => {
  const registry = await loopback((_request, response) => response.writeHead(404).end());
  const joining = await registerApp();
  const repo = world.installOn(FILES);
  await world.deliver('installation', { action: 'created', repositories: [repo] });

  const onClaude = teammate(repo, 'claude-code', { id: 601, login: 'on-claude' }, registry);
  await expect(onClaude.paste('harnessmith --version')).rejects.toThrow('not found');
  await onClaude.paste(joining);
  await expect(onClaude.paste('harnessmith run')).rejects.toThrow('the small package');
  await onClaude.paste('harnessmith init');
  await onClaude.push();
  const onCodex = teammate(repo, 'codex', { id: 602, login: 'on-codex' }, registry);
  await onCodex.paste(joining);
  expect(registry.requests).toEqual([]);

  await onClaude.work('one.txt');
  await onCodex.work('two.txt');
  expect(repo.openPullRequests()).toEqual([]);
  await letAnHourPass();
  await onCodex.work('three.txt');

  expect(repo.proposedFiles()).toEqual({
    ...repo.files(),
    'AGENTS.md': 'Run `sh ./check.sh` after a change.\n',
  });
  expect(repo.openPullRequest().body).toMatch(/3 of 3 sessions[^]*Claude Code[^]*Codex/);
  expect(repo.dashboard().body).toContain(joining);
  expect(repo.dashboard().body).toMatch(/Claude Code and Codex .* 2 people have uploaded/);
  await onCodex.paste(`harnessmith login ${world.server.url} --read`);
  const { repositories } = JSON.parse(
    await onCodex.paste('harnessmith status --owner acme --json'),
  );
  expect(repositories).toMatchObject([
    { name: `acme/${repo.name}`, sessions: 3, people: 2, pullRequest: 1 },
  ]);
}, 180_000);
