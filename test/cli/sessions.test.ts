import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkoutOf, folderWith, git, harnessmith, hasGit } from '../support/cli.ts';
import { CURSOR_SAMPLE, SAMPLES } from '../support/samples.ts';
import { asks, claudeCode, codex, fails, failsThenWorks, works } from '../support/transcripts.ts';

const SHOP = { owner: 'acme', name: 'shop' };
const hello = [asks('Hello')];
const at = (cwd, name, id) =>
  SAMPLES[name].replaceAll('/work/shop', cwd).replaceAll('"s"', `"${id}"`);
const found = async (args, options) =>
  (await harnessmith(['upload', '--dry-run', '--json', ...args], options)).json().sessions;
const ids = (sessions) => sessions.map(({ id }) => id).sort();

describe.runIf(hasGit)('with no argument', () => {
  test("finds every agent's sessions, in worktrees and subfolders too, and never another repository's", async () => {
    const cwd = checkoutOf(SHOP, { 'web/index.js': '', 'vendor/other/.git/HEAD': '' });
    const worktree = join(folderWith(), 'feature');
    git(cwd, 'worktree', 'add', worktree);
    const neighbour = `${cwd}-docs`;
    const slug = (path) => path.slice(1).replace(/[^a-z\d]/gi, '-');
    const HOME = folderWith({
      '.claude/projects/a/root.jsonl': claudeCode(hello, { sessionId: 'claude', cwd }),
      '.claude/projects/a/root/subagents/agent-x.jsonl': claudeCode(hello, {
        sessionId: 'claude',
        agentId: 'x',
        cwd,
      }),
      '.claude/projects/b/web.jsonl': claudeCode([works(`cat ${cwd}/README.md`)], {
        sessionId: 'subfolder',
        cwd: `${cwd}/web`,
      }),
      '.claude/projects/c/neighbour.jsonl': claudeCode(hello, { cwd: neighbour }),
      '.claude/projects/d/nested.jsonl': claudeCode(hello, { cwd: `${cwd}/vendor/other` }),
      '.claude/projects/d/nowhere.jsonl': claudeCode(hello, { cwd: null }),
      '.codex/sessions/2026/a.jsonl': codex(hello, { id: 'worktree', cwd: worktree }),
      '.codex/archived_sessions/b.jsonl': codex(hello, {
        id: 'deleted',
        cwd: '/gone',
        git: { repository_url: 'https://github.example/acme/shop' },
      }),
      '.codex/sessions/2026/c.jsonl': codex(hello, {
        cwd: '/gone',
        git: { repository_url: 'https://github.example/acme/docs' },
      }),
      '.codex/sessions/2026/d.jsonl': codex(hello, {
        cwd,
        git: { repository_url: 'git@other.example:acme/shop.git' },
      }),
      '.claude/projects/e/deleted-clone.jsonl': claudeCode(hello, { cwd: `${cwd}/tmp/clone` }),
      '.copilot/session-state/x/events.jsonl': at(cwd, 'copilot events', 'copilot'),
      '.pi/agent/sessions/x/a.jsonl': at(cwd, 'pi log', 'pi'),
      [`.gemini/tmp/${createHash('sha256').update(cwd).digest('hex')}/chats/a.json`]: at(
        cwd,
        'gemini document',
        'gemini-old',
      ),
      '.gemini/tmp/web/.project_root': `${cwd}/web`,
      '.gemini/tmp/web/chats/a.jsonl': at(cwd, 'gemini log', 'gemini'),
      '.gemini/tmp/docs/.project_root': neighbour,
      '.gemini/tmp/docs/chats/a.jsonl': SAMPLES['gemini log'],
      [`.cursor/projects/${slug(cwd)}-web/agent-transcripts/cursor/cursor.jsonl`]: CURSOR_SAMPLE,
      [`.cursor/projects/${slug(neighbour)}/agent-transcripts/theirs/theirs.jsonl`]: CURSOR_SAMPLE,
      '.local/share/opencode/opencode.db': '',
      'bin/list': JSON.stringify([
        { id: 'opencode', directory: cwd },
        { id: 'theirs', directory: neighbour },
      ]),
      'bin/opencode.json': at(cwd, 'opencode export', 'opencode'),
      'bin/opencode':
        '#!/bin/sh\nif [ "$1" = export ]; then cat "$HOME/bin/$2.json"; else cat "$HOME/bin/list"; fi\n',
    });
    chmodSync(join(HOME, 'bin/opencode'), 0o755);

    const sessions = await found([], {
      cwd: join(cwd, 'web'),
      env: { HOME, PATH: `${HOME}/bin:${process.env.PATH}` },
    });

    expect(ids(sessions)).toEqual([
      'claude',
      'claude/x',
      'copilot',
      'cursor',
      'deleted',
      'gemini',
      'gemini-old',
      'opencode',
      'pi',
      'subfolder',
      'worktree',
    ]);
    expect(sessions.find(({ id }) => id === 'subfolder').events).toMatchObject([
      { cwd: 'web', command: 'cat $REPO/README.md' },
    ]);
  });
});

test('takes an id, a unique prefix, a Codex link, or standard input', async () => {
  const cwd = folderWith();
  const HOME = folderWith({
    '.codex/sessions/a.jsonl': codex(hello, { id: 'abcd-1111', cwd }),
    '.codex/sessions/b.jsonl': codex(hello, { id: 'abcd-2222', cwd }),
    '.codex/sessions/c.jsonl': codex(hello, { id: 'child', parent_thread_id: 'abcd-2222', cwd }),
  });
  const options = { cwd, env: { HOME } };

  expect(ids(await found(['abcd-1'], options))).toEqual(['abcd-1111']);
  expect(ids(await found(['codex://threads/abcd-2222'], options))).toEqual(['abcd-2222', 'child']);
  expect(ids(await found(['-'], { ...options, input: SAMPLES['pi log'] }))).toEqual(['s']);
  expect((await harnessmith(['scan', 'abcd'], options)).stderr).toContain(
    'fits several sessions: abcd-1111, abcd-2222',
  );
  expect((await harnessmith(['scan', 'ffff'], options)).stderr).toContain(
    'no session of this repository has that id',
  );
});

test('a scan of one session says what went wrong twice, and where the time went', async () => {
  const twice = failsThenWorks('npm test', 'pnpm test');
  const input = claudeCode([...twice, fails('./once', 'error: alone'), ...twice]);

  const { stdout } = await harnessmith(['scan', '-'], { cwd: folderWith(), input });

  expect(stdout).toMatch(/`npm test` fails[^]*2 times in 1 session/);
  expect(stdout).not.toContain('alone\n');
  expect(stdout).toMatch(
    /It took 13 s: 5 s in tools, 7 s in the model, 1 s waiting for a person. The\stools\sthat\sran\slongest:\s`npm\stest`\s2\ss\s\(2\scalls\)/,
  );
});
