// Peak memory of `scan` on one generated transcript: node test/bench/transcript-memory.mjs [MEGABYTES]
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { claudeCode } from './generated-sessions.mjs';
import { CLI, MEGABYTE, scratchFolder, SHOP, usageOf } from './processes.mjs';

const size = Number(process.argv[2] ?? 500);
const home = scratchFolder();
const path = join(home, 'session.jsonl');

const file = openSync(path, 'w');
let bytes = 0;
for (const record of claudeCode(Infinity)) {
  bytes += writeSync(file, `${JSON.stringify(record)}\n`);
  if (bytes >= size * MEGABYTE) break;
}
closeSync(file);

const { seconds, megabytes } = usageOf(
  [CLI, 'scan', path, '--repo', SHOP, '--all', '--json'],
  home,
);
console.log(`${size} MB in ${seconds.toFixed(1)} s, peak memory ${Math.round(megabytes)} MB`);
process.exitCode = megabytes < 300 ? 0 : 1;
