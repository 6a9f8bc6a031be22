import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, hasGit } from '../support/cli.ts';

const GUARD = readFileSync('dist/guard.cjs', 'utf8');
const RULES = [
  { id: 'npm', block: 'npm', say: 'Use pnpm.' },
  { id: 'generated', protect: ['generated/**'], say: 'Edit the schema.' },
  { id: 'tests', require: ['make test'], before: 'stop' },
  { id: 'format', afterEdit: 'cp {file} formatted', paths: ['*.js'] },
];
const reason = '[harnessmith] Use pnpm.';
const patch = '*** Begin Patch\n*** Add File: generated/a.js\n+x\n*** End Patch\n';

function guardIn(files = {}) {
  const cwd = folderWith({
    '.harnessmith/guard.cjs': GUARD,
    '.harnessmith/rules.json': JSON.stringify({ rules: RULES }),
    ...files,
  });
  const ask = (args, payload, env = {}) => {
    const input =
      typeof payload === 'string' || Buffer.isBuffer(payload)
        ? payload
        : JSON.stringify({ session_id: 's', cwd, ...payload });
    const options = { input, env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' };
    const { stdout, status } = spawnSync(
      process.execPath,
      [join(cwd, '.harnessmith/guard.cjs'), ...args.split(' ')],
      options,
    );
    expect(status).toBe(0);
    return stdout && JSON.parse(stdout);
  };
  return { cwd, ask };
}

const denial = { permissionDecision: 'deny', permissionDecisionReason: reason };
const npm = (tool_name) => ({ tool_name, tool_input: { command: 'npm test' } });

test.each([
  ['claude-code', npm('Bash'), { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } }],
  ['codex', npm('Bash'), { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } }],
  ['copilot', { toolName: 'bash', toolArgs: { command: 'npm test' } }, denial],
  ['gemini', npm('run_shell_command'), { decision: 'deny', reason }],
  ['cursor', npm('Shell'), { permission: 'deny', agent_message: reason, user_message: reason }],
])('answers %s in its own dialect', (agent, payload, answer) => {
  expect(guardIn().ask(`${agent} pre`, payload)).toEqual(answer);
});

test.each([
  { tool_name: 'Write', tool_input: { file_path: 'src/../generated/a.js' } },
  { tool_name: 'apply_patch', tool_input: { command: patch } },
  { toolName: 'apply_patch', toolArgs: patch },
])('protects a file from %j', (payload) => {
  expect(guardIn().ask('gemini pre', payload).reason).toContain('Edit the schema.');
});

test('formats after an edit, holds the agent back once, and keeps its log out of git', () => {
  const { cwd, ask } = guardIn({ 'a.js': 'edited' });
  const failed = {
    toolName: 'bash',
    toolArgs: { command: 'make test' },
    toolResult: { textResultForLlm: '<shellId: 1 completed with exit code 2>' },
  };

  ask('copilot post', { toolName: 'edit', toolArgs: { path: join(cwd, 'a.js') } });
  ask('copilot post', failed);

  expect(readFileSync(join(cwd, 'formatted'), 'utf8')).toBe('edited');
  expect([ask('copilot stop', {}), ask('copilot stop', {})]).toEqual([
    { decision: 'block', reason: '[harnessmith] Run `make test` first.' },
    '',
  ]);
  expect(readFileSync(join(cwd, '.harnessmith/log/.gitignore'), 'utf8')).toBe('*\n');
});

test("fires once when Copilot loads both its own hooks and Claude Code's", () => {
  const env = { COPILOT_PROJECT_DIR: '.' };

  expect(
    guardIn({ '.github/hooks/harnessmith.json': 'guard.cjs' }).ask(
      'claude-code pre',
      npm('Bash'),
      env,
    ),
  ).toBe('');
  expect(guardIn().ask('claude-code pre', npm('Bash'), env)).not.toBe('');
});

test('fails open', () => {
  expect(guardIn({ '.harnessmith/rules.json': '{ oops' }).ask('codex pre', npm('Bash'))).toBe('');
  expect(guardIn().ask('codex pre', 'not JSON')).toBe('');
});

test.each(['utf8', 'utf16le'])('reads %s input that opens with a byte order mark', (encoding) => {
  const input = Buffer.from(`\uFEFF${JSON.stringify(npm('Shell'))}`, encoding);

  expect(guardIn().ask('cursor pre', input).permission).toBe('deny');
});

test.skipIf(!hasGit)('counts paths from the worktree that holds a file, and formats there', () => {
  const { cwd, ask } = guardIn({ 'a.js': 'text' });
  const env = { PATH: process.env.PATH, HOME: folderWith() };
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.invalid', ...args], {
      cwd,
      env,
      stdio: 'pipe',
    });
  const [inside, beside] = [join(cwd, '.worktrees/a'), join(folderWith(), 'b')];
  const [nested, stranger] = [join(cwd, 'generated/lib'), folderWith()];
  git('init');
  git('add', '.');
  git('commit', '-m', 'Start');
  for (const folder of [inside, beside]) git('worktree', 'add', folder);
  for (const folder of [nested, stranger]) git('init', folder);
  const write = (folder, path) => ({
    tool_name: 'Write',
    tool_input: { file_path: join(folder, path) },
  });
  const isRefused = (folder, path) => Boolean(ask('codex pre', write(folder, path)));

  expect([cwd, inside, beside, stranger].map((it) => isRefused(it, 'generated/a.js'))).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect([isRefused(inside, 'src/a.js'), isRefused(nested, 'a.js')]).toEqual([false, true]);

  ask('codex post', write(beside, 'a.js'));

  expect([beside, cwd].map((it) => existsSync(join(it, 'formatted')))).toEqual([true, false]);
  expect(ask('codex stop', {}).decision).toBe('block');
});
