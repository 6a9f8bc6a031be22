import { expect, test } from 'vitest';
import { folderWith, harnessmith } from '../support/cli.ts';
import { claudeCode, codex, sessions, works, writes } from '../support/transcripts.ts';
import { expectWording } from '../support/wording.ts';
import { useWorld } from '../support/world.ts';

const world = useWorld();
const AGENTS = '# Shop\n\nRun `npm run lint` before every commit.\n';
const SETTINGS = '{\n  "permissions": { "deny": ["Read(.env)"] }\n}\n';
const FILES = {
  'AGENTS.md': AGENTS,
  'package.json': '{"scripts": {"lint": "oxlint"}}',
  '.claude/settings.json': SETTINGS,
};
const skipsLint = [writes('cart.ts'), works('git commit -am "Fix the cart"')];

test('AGENTS.md requires lint, three sessions skip it, and the pull request is a hook with no new prose', async () => {
  const repo = world.installOn(FILES);
  const lints = claudeCode([writes('cart.ts'), works('npm run lint && git commit -am "Fix"')]);

  await repo.upload([codex([works('ls')]), lints, ...sessions(3, skipsLint)]);

  const files = repo.proposedFiles();
  const { title, body } = repo.openPullRequest();
  expect(title).toBe('Hook: ask for `npm run lint` before a commit');
  await expectWording('hook', body);
  expect(
    Object.keys(files)
      .filter((path) => files[path] !== FILES[path])
      .sort(),
  ).toEqual([
    '.claude/settings.json',
    '.codex/hooks.json',
    '.harnessmith/guard.cjs',
    '.harnessmith/rules.json',
  ]);
  expect(files['.claude/settings.json']).toContain('"permissions": { "deny": ["Read(.env)"] },');
  expect(await harnessmith(['check'], { cwd: folderWith(files) })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('1 rule and 2 examples'),
  });
});

test('sessions from before the rule was written do not count', async () => {
  const repo = world.installOn({ ...FILES, 'AGENTS.md': '# Shop\n' });
  repo.push({ 'AGENTS.md': AGENTS }, { date: '2026-06-01T00:00:00Z' });
  repo.push({ 'AGENTS.md': `${AGENTS}\nBe brief.\n` }, { date: '2026-06-20T00:00:00Z' });
  const on = (month, day) => claudeCode(skipsLint, { start: Date.UTC(2026, month - 1, day) });

  await repo.upload([on(5, 28), on(5, 29), on(6, 2), on(6, 3)]);
  expect(repo.pulls).toEqual([]);

  await repo.upload([on(6, 4)]);
  expect(repo.openPullRequest().body).toContain('3 times, in 3 of');
});
