// The guard with 50 rules against an empty Node script: node test/bench/guard-start.mjs
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const RUNS = 100;

const root = mkdtempSync(join(tmpdir(), 'guard-'));
const folder = join(root, '.harnessmith');
const kinds = [
  (n) => ({ block: `tool${n} run --flag`, unless: ['-c'] }),
  (n) => ({ protect: [`generated${n}/**`] }),
  (n) => ({ require: [`make check${n}`], before: 'git commit', paths: ['**/*.go'] }),
  (n) => ({ afterEdit: `format${n} {file}`, paths: ['**/*.ts'] }),
];
const rules = Array.from({ length: 50 }, (_, n) => ({ id: `rule-${n}`, ...kinds[n % 4](n) }));
mkdirSync(folder);
copyFileSync('dist/guard.cjs', join(folder, 'guard.cjs'));
writeFileSync(join(folder, 'rules.json'), JSON.stringify({ rules }));
writeFileSync(join(folder, 'empty.cjs'), '');

const command = 'cd web && FOO=1 make test 2>&1 | tail -5 && git commit -m "Fix the cart"';
const input = JSON.stringify({ session_id: 's', tool_name: 'Bash', tool_input: { command } });
const times = { empty: [], guard: [] };
for (let run = 0; run < RUNS; run++) {
  for (const [name, list] of Object.entries(times)) {
    const start = performance.now();
    const { stderr } = spawnSync(process.execPath, [join(folder, `${name}.cjs`), 'codex', 'pre'], {
      input,
      env: {},
    });
    list.push(performance.now() - start);
    if (stderr.length > 0) throw new Error(String(stderr));
  }
}
rmSync(root, { recursive: true });

const [empty, guard] = Object.values(times).map((list) => list.sort((a, b) => a - b)[RUNS / 2]);
console.log(
  `Median of ${RUNS}: empty ${empty.toFixed(1)} ms, guard ${guard.toFixed(1)} ms, ratio ${(guard / empty).toFixed(2)}`,
);
