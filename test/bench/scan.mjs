// The CPU that `scan` takes, against a script that only parses the same files, and against `scan`
// of a tenth of the sessions. A first scan has an empty cache, and a second one follows it.
// Without folders of real transcripts, it generates its own.
// node test/bench/scan.mjs [--megabytes 300] [--runs 3] [--repo CHECKOUT] [FOLDER...]
import { linkSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { copiedSessions } from './copied-sessions.mjs';
import { generatedSessions } from './generated-sessions.mjs';
import { CLI, medians, MEGABYTE, scratchFolder, SHOP, usageOf } from './processes.mjs';

const BARE = fileURLToPath(new URL('bare-parse.mjs', import.meta.url));

const { values, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: {
    megabytes: { type: 'string', default: '300' },
    runs: { type: 'string', default: '3' },
    repo: { type: 'string', default: SHOP },
  },
});

const home = scratchFolder();
const [all, tenth] = [join(home, 'all'), join(home, 'tenth')];
for (const folder of [all, tenth]) mkdirSync(folder);

let [count, bytes] = [0, 0];
for (const { extension, text } of folders.length > 0
  ? copiedSessions(folders)
  : generatedSessions()) {
  writeFileSync(join(all, `${count++}${extension}`), text);
  bytes += Buffer.byteLength(text);
  if (bytes >= Number(values.megabytes) * MEGABYTE && count % 10 === 0) break;
}
for (const name of readdirSync(all).filter((it) => parseInt(it) < count / 10))
  linkSync(join(all, name), join(tenth, name));

const scanOf = (folder) => [CLI, 'scan', folder, '--repo', values.repo, '--all', '--json'];
const cpuOf = (args) => () => usageOf(args, home).cpu;
const firstScan = (folder) => () => {
  rmSync(join(home, '.cache'), { recursive: true, force: true });
  return cpuOf(scanOf(folder))();
};
const [bare, whole, second, part] = medians(Number(values.runs), [
  cpuOf([BARE, all]),
  firstScan(all),
  cpuOf(scanOf(all)),
  firstScan(tenth),
]);

console.log(
  `${count} sessions, ${Math.round(bytes / MEGABYTE)} MB. CPU, median of ${values.runs}:`,
);
console.log(
  `Bare parse ${bare.toFixed(2)} s, first scan ${whole.toFixed(2)} s, ratio ${(whole / bare).toFixed(2)}`,
);
console.log(`Second scan ${second.toFixed(2)} s, ratio ${(second / bare).toFixed(2)}`);
console.log(
  `Scan of ${count / 10} sessions ${part.toFixed(2)} s, ten times as many take ${(whole / part).toFixed(2)} times as long`,
);
process.exitCode = whole <= 3 * bare && second <= 0.7 * bare && whole <= 10 * part ? 0 : 1;
