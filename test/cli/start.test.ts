import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { repositoryAround } from '../../src/adapters/local/git.ts';
import { folderWith } from '../support/cli.ts';

const SPY = `const vm = require('node:vm');
vm.Script = class extends vm.Script {
  constructor(code, options) {
    super(code, options);
    console.error(require('node:path').basename(options.filename), this.cachedDataRejected);
  }
};`;

/** Each script that a scan loads, and whether V8 refused its bytecode. */
function loadedByScan(files) {
  const HOME = folderWith({ 'spy.cjs': SPY });
  const scan = [resolve('dist/cli/main.js'), 'scan', resolve('examples/sessions'), '--json'];
  const options = { env: { HOME }, cwd: folderWith(files), encoding: 'utf8' };
  const run = spawnSync(process.execPath, ['-r', join(HOME, 'spy.cjs'), ...scan], options);
  expect(run.status).toBe(0);
  return run.stderr;
}

test('a scan runs from bytecode, and loads no SDK, prompts or YAML parser that it does not use', () => {
  const loaded = loadedByScan({ 'AGENTS.md': '' });

  expect(loaded).toMatch(/^(?:\S+ false\n)+$/);
  expect(loaded).not.toMatch(/anthropic|sdk|choose|yaml/);
  expect(loadedByScan({ '.github/harnessmith.yml': 'threshold: 2' })).toContain('yaml');
});

test.each([
  ['web/src', '.'],
  ['worktree/src', 'worktree'],
  // An empty .git folder makes no checkout.
  ['stub', '.'],
])('the checkout around %s is %s', async (folder, top) => {
  const root = folderWith({
    '.git/HEAD': '',
    'web/src/a': '',
    'worktree/.git': 'gitdir: ../.git/worktrees/a',
    'worktree/src/a': '',
    'stub/.git/.keep': '',
  });

  expect(await repositoryAround(join(root, folder))).toBe(join(root, top));
});
