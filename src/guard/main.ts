import type * as ChildProcess from 'node:child_process';
import { existsSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { actOf, type Payload, refusalPayload, textIn } from './dialects.ts';
import { appendLog, logFile, readLog } from './log.ts';
import { type Act, entriesFor, fixersFor, refusalOf, type Rule } from './rules.ts';
import { type Place, placeOf } from './worktrees.ts';

/** Raise the number with each release that changes the guard: an older server then leaves it alone. */
const NAME = 'Harnessmith guard, revision 3';
const FIXER_TIMEOUT_MS = 20_000;

/** Copilot and Cursor also run the hooks in Claude Code's settings, beside those in their own. */
const BORROWERS = {
  COPILOT_PROJECT_DIR: '.github/hooks/harnessmith.json',
  CURSOR_PROJECT_DIR: '.cursor/hooks.json',
};

const root = dirname(__dirname);

function main([agent = '', moment = '']: string[]): void {
  if (agent === 'claude-code' && isSecondCall()) return;
  const payload = readJson(0) as Payload;
  const given: Act | undefined = moment === 'stop' ? { type: 'stop' } : actOf(payload);
  if (!given) return;
  const cwd = textIn(payload, 'cwd', 'workspace_roots') ?? root;
  const files = given.type === 'edit' ? given.paths : [];
  const places = files.map((file) => placeOf(resolve(cwd, file), root));
  const act = given.type === 'edit' ? { ...given, paths: places.map(({ path }) => path) } : given;
  const rules = readRules();
  const sessionId = textIn(payload, 'session_id', 'sessionId', 'conversation_id') ?? 'unknown';
  const log = logFile(join(__dirname, 'log'), sessionId);

  if (moment === 'post') {
    appendLog(log, entriesFor(rules, act));
    runFixers(rules, places);
    return;
  }
  const refusal = refusalOf(rules, act, () => readLog(log));
  if (!refusal) return;
  // If this write fails, the gate stays silent. Otherwise it would refuse for ever.
  appendLog(log, refusal.entries);
  writeSync(1, JSON.stringify(refusalPayload(agent, act, refusal.reason)));
}

function isSecondCall(): boolean {
  return Object.entries(BORROWERS).some(
    ([variable, file]) =>
      process.env[variable] &&
      existsSync(join(root, file)) &&
      readFileSync(join(root, file), 'utf8').includes('guard.cjs'),
  );
}

function readRules(): Rule[] {
  const file = readJson(join(__dirname, 'rules.json')) as Rule[] | { rules: Rule[] };
  return Array.isArray(file) ? file : file.rules;
}

/** On Windows, a byte order mark may come first, and PowerShell may write UTF-16. */
function readJson(file: string | number): unknown {
  const bytes = readFileSync(file);
  const text = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
  return JSON.parse(text.replace(/^\uFEFF+/, ''));
}

function runFixers(rules: Rule[], places: Place[]): void {
  const existing = places.filter((it) => existsSync(join(it.root, it.path)));
  for (const cwd of new Set(existing.map((it) => it.root))) {
    const paths = existing.filter((it) => it.root === cwd).map(({ path }) => path);
    for (const [program = '', ...args] of fixersFor(rules, paths)) {
      // Loading this takes longer than all the rest, and most calls have no use for it.
      const { spawnSync } = require('node:child_process') as typeof ChildProcess;
      spawnSync(program, args, { cwd, stdio: 'ignore', timeout: FIXER_TIMEOUT_MS });
    }
  }
}

try {
  main(process.argv.slice(2));
} catch (error) {
  // A broken guard must never stop the agent.
  writeSync(2, `${NAME}: let this pass, because it failed: ${String(error)}\n`);
}
