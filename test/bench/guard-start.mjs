// The guard with 50 rules against an empty Node script: node test/bench/guard-start.mjs
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compareStart, scratchFolder } from './processes.mjs';

const folder = join(scratchFolder(), '.harnessmith');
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

const command = 'cd web && FOO=1 make test 2>&1 | tail -5 && git commit -m "Fix the cart"';
const input = JSON.stringify({ session_id: 's', tool_name: 'Bash', tool_input: { command } });
compareStart('guard', [join(folder, 'guard.cjs'), 'codex', 'pre'], input);
