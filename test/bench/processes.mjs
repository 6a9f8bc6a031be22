// Runs Node scripts as child processes, and measures them.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const MEGABYTE = 1024 * 1024;
export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const SHOP = fileURLToPath(new URL('../../examples/shop', import.meta.url));

// Node does not tell a parent what its child used, so the child says it on a pipe of its own.
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

/** A folder that lasts as long as this process. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}

/** CPU is user and system time, of all threads. */
export function usageOf(args, home, variables = {}) {
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, ['--import', REPORT_USAGE, ...args], {
    env: { PATH: process.env.PATH, HOME: home, ...variables },
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`${args.join(' ')} failed: ${String(output[2])}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(String(output[3]));
  return { seconds, cpu: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}

/** The median of each measure. They take turns, so that a busy moment hits them all alike. */
export function medians(runs, measures) {
  const rounds = Array.from({ length: runs }, () => measures.map((measure) => measure()));
  return measures.map(
    (_, index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[Math.floor(runs / 2)],
  );
}

/** Prints how long a script takes from start to exit, against an empty one. Returns the ratio. */
export function compareStart(name, args, input = '') {
  const runs = 100;
  const empty = join(scratchFolder(), 'empty.cjs');
  writeFileSync(empty, '');
  const timed = (script) => () => {
    const start = performance.now();
    const { stderr } = spawnSync(process.execPath, script, { input, env: {} });
    if (stderr.length > 0) throw new Error(String(stderr));
    return performance.now() - start;
  };
  const [floor, own] = medians(runs, [timed([empty]), timed(args)]);
  console.log(
    `Median of ${runs}: empty ${floor.toFixed(1)} ms, ${name} ${own.toFixed(1)} ms, ratio ${(own / floor).toFixed(2)}`,
  );
  return own / floor;
}
