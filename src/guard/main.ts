import type * as ChildProcess from 'node:child_process';
import { existsSync, readFileSync, realpathSync, writeSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { actOf, type Payload, refusalPayload, textIn } from './dialects.ts';
import { Log } from './log.ts';
import { type Act, entriesFor, fixersFor, refusalOf, type Rule } from './rules.ts';

const FIXER_TIMEOUT_MS = 20_000;

/** Copilot and Cursor also run the hooks in Claude Code's settings, beside those in their own. */
const BORROWERS = {
  COPILOT_PROJECT_DIR: '.github/hooks/harnessmith.json',
  CURSOR_PROJECT_DIR: '.cursor/hooks.json',
};

const root = dirname(__dirname);

function main([agent = '', moment = '']: string[]): void {
  if (agent === 'claude-code' && isSecondCall()) return;
  const payload = JSON.parse(readFileSync(0, 'utf8')) as Payload;
  const act = moment === 'stop' ? { type: 'stop' as const } : located(actOf(payload), payload);
  if (!act) return;
  const rules = readRules();
  const sessionId = textIn(payload, 'session_id', 'sessionId', 'conversation_id') ?? 'unknown';
  const log = new Log(join(__dirname, 'log'), sessionId);

  if (moment === 'post') {
    log.append(entriesFor(rules, act));
    if (act.type === 'edit') fixersFor(rules, act.paths.filter(isFile)).forEach(run);
    return;
  }
  const refusal = refusalOf(rules, act, () => log.read());
  if (!refusal) return;
  // If this write fails, the gate stays silent. Otherwise it would refuse for ever.
  log.append(refusal.entries);
  writeSync(1, JSON.stringify(refusalPayload(agent, act, refusal.reason)));
}

function isSecondCall(): boolean {
  return Object.entries(BORROWERS).some(
    ([variable, file]) =>
      process.env[variable] &&
      isFile(file) &&
      readFileSync(join(root, file), 'utf8').includes('guard.cjs'),
  );
}

function readRules(): Rule[] {
  const text = readFileSync(join(__dirname, 'rules.json'), 'utf8').replace(/^\uFEFF/, '');
  const file = JSON.parse(text) as Rule[] | { rules: Rule[] };
  return Array.isArray(file) ? file : file.rules;
}

/** The act with its paths made relative to the repository. */
function located(act: Act | undefined, payload: Payload): Act | undefined {
  if (act?.type !== 'edit') return act;
  const cwd = textIn(payload, 'cwd', 'workspace_roots') ?? root;
  const fromRoot = (file: string): string => relative(root, real(resolve(cwd, file)));
  return { ...act, paths: act.paths.map((file) => fromRoot(file).replaceAll(sep, '/')) };
}

/** `root` has no symbolic links in it, so neither may a path. The file may not exist yet. */
function real(file: string): string {
  return existsSync(file) ? realpathSync(file) : join(real(dirname(file)), basename(file));
}

function isFile(file: string): boolean {
  return existsSync(join(root, file));
}

function run([program = '', ...args]: string[]): void {
  // Loading this takes longer than all the rest, and most calls have no use for it.
  const { spawnSync } = require('node:child_process') as typeof ChildProcess;
  spawnSync(program, args, { cwd: root, stdio: 'ignore', timeout: FIXER_TIMEOUT_MS });
}

try {
  main(process.argv.slice(2));
} catch (error) {
  // A broken guard must never stop the agent.
  writeSync(2, `The Harnessmith guard let this pass, because it failed: ${String(error)}\n`);
}
