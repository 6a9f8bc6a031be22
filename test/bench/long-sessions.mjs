// Time and peak memory of `scan` on four generated sessions of 15,000 calls: node test/bench/long-sessions.mjs
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { claudeCode } from './generated-sessions.mjs';
import { CLI, scratchFolder, SHOP, usageOf } from './processes.mjs';

const home = scratchFolder();
const paths = [1, 2, 3, 4].map((it) => join(home, `${it}.jsonl`));
for (const path of paths)
  writeFileSync(path, Array.from(claudeCode(15_000), (it) => `${JSON.stringify(it)}\n`).join(''));

const { cpu, megabytes } = usageOf(
  [CLI, 'scan', ...paths, '--repo', SHOP, '--all', '--json'],
  home,
);
console.log(`${cpu.toFixed(1)} s of CPU, peak memory ${Math.round(megabytes)} MB`);
process.exitCode = megabytes < 400 ? 0 : 1;
