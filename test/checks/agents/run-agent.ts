import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { folderWith } from '../../support/cli.ts';
import { claudeCode } from './claude-code.ts';
import { codex } from './codex.ts';
import { copilot } from './copilot.ts';
import { gemini } from './gemini.ts';
import { scriptedModel } from './model.ts';
import { untilIdle } from './processes.ts';

const DRIVERS = { 'claude-code': claudeCode, codex, copilot, gemini };
export const AGENTS = Object.keys(DRIVERS);

/**
 * Runs one headless session of a real agent, and waits for whatever its hooks started. A step is
 * `{ shell }`, `{ write, content }` or `{ say }`, which ends a turn. `cwd` and `home` must be the
 * test's own folders, and `path` lists folders to put on the PATH. Returns the bodies of the
 * requests that the steps answered.
 */
export async function runAgent(agent, options) {
  const { cwd, home = folderWith(), path = [], steps, prompt = 'Do the task.' } = options;
  const { program, launch, answer } = DRIVERS[agent];
  const file = installed(program);
  const script = steps.map((it) => (it.write ? { ...it, write: resolve(cwd, it.write) } : it));
  const model = await scriptedModel(answer, script);
  try {
    const { args, env, files } = launch({ url: model.url, cwd, prompt });
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), text);
    }
    const running = promisify(execFile)(file, args, {
      cwd,
      env: { ...environmentOf(home, path), ...env },
      timeout: 40_000,
      killSignal: 'SIGKILL',
    });
    running.child.stdin.end();
    await running.catch((error) => {
      throw new Error(
        `${agent} ended with ${error.signal ?? error.code}.\n${error.stdout}${error.stderr}`,
      );
    });
    return model.requests;
  } finally {
    model.stop();
    await untilIdle(cwd, home);
  }
}

/** A developer's whole environment: Node, npm, the system's programs, and the folders of `path`. */
export function environmentOf(home, path) {
  // Node's own folder may also hold a developer's global `harnessmith`.
  const node = folderWith({ node: { link: process.execPath }, npm: { link: which.sync('npm') } });
  return { PATH: [...path, node, '/usr/bin', '/bin'].join(':'), HOME: home, TMPDIR: folderWith() };
}

export function installed(program) {
  const folder = process.env.AGENTS_DIR;
  if (folder) return resolve(folder, 'node_modules', program);
  throw new Error(
    'AGENTS_DIR is not set. Run `source .ci/servers.sh; source .ci/agents.sh; install_agents`, ' +
      'then `offline npx vitest run --project checks`.',
  );
}
