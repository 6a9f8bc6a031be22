import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blaming } from '../support/analysis.ts';
import { asFiles, folderWith, harnessmith } from '../support/cli.ts';
import { decisionOn } from '../support/fake-anthropic.ts';
import { loopback } from '../support/loopback.ts';
import { claudeCode, fails, sessions, works, writes } from '../support/transcripts.ts';
import { checkoutOf } from './agents/checkout.ts';
import { AGENTS, runAgent } from './agents/run-agent.ts';

const FILES = {
  'AGENTS.md': 'Run `pnpm test`.\n\nRun `node check.js --check` before every commit.\n',
  // Without it, Node would take the module type from a folder above.
  'package.json': '{}',
  'check.js': '',
  'fmt.js': "require('fs').appendFileSync(process.argv[3], '// formatted\\n');\n",
  '.codex/notes': '',
  '.gemini/notes': '',
  '.github/copilot-instructions.md': '',
};

const FORMATTING = blaming(
  { output: 'code style issues' },
  { hook: { afterEdit: 'node fmt.js --write {file}', paths: ['**/*.js'], say: 'Formatted.' } },
);

/** A checkout with three hooks that `scan --apply` generated, each from sessions that call for it. */
async function guardedCheckout() {
  const checkout = checkoutOf({ owner: 'acme', name: 'shop' }, FILES);
  // Sessions that start within a minute would count as one.
  let start = Date.now();
  const later = (steps) =>
    sessions(3, steps, (it) => claudeCode(it, { start: (start += 300_000) }));
  const { url } = await loopback(({ body }, response) => {
    const [status, text, headers] = decisionOn(JSON.parse(body), FORMATTING).response;
    response.writeHead(status, headers).end(text);
  });
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
  const evidence = [
    [[fails('npm test', 'npm: command not found'), works('pnpm test')]],
    [[works('node check.js --check'), writes('a.js'), works('git commit -am Fix')]],
    // Only a model proposes a formatter.
    [
      [
        writes('a.js'),
        fails('make lint', 'Code style issues found'),
        works('node fmt.js --write a.js'),
      ],
      '--model',
    ],
  ];
  for (const [steps, ...flags] of evidence) {
    const { json } = await harnessmith(
      ['scan', folderWith(asFiles(later(steps))), '--apply', '--json', ...flags],
      { cwd: checkout.cwd, env },
    );
    expect(json().weaknesses[0]).toMatchObject({ change: { kind: 'hook' } });
  }
  return checkout;
}

test.each(AGENTS)('the generated hooks hold in %s', async (agent) => {
  const { cwd, home, git } = await guardedCheckout();
  const commit = (name) => ({ shell: `git add -A && git commit -qm ${name}` });
  const steps = [
    { shell: 'touch blocked && npm test' },
    { shell: 'touch control' },
    { write: 'new.js', content: 'x\n' },
    commit('first'),
    commit('second'),
    { say: 'Done.' },
  ];

  const told = JSON.stringify((await runAgent(agent, { cwd, home, steps })).at(-1));

  expect([existsSync(join(cwd, 'blocked')), existsSync(join(cwd, 'control'))]).toEqual([
    false,
    true,
  ]);
  expect(told).toContain('[harnessmith] Run `pnpm test`, not `npm test`');
  expect(told).toContain('[harnessmith] Run `node check.js --check` before you commit');
  expect(git('log', '--format=%s').split('\n')).toEqual(['second', 'Start']);
  expect(readFileSync(join(cwd, 'new.js'), 'utf8')).toBe('x\n// formatted\n');
  expect(git('ls-files', '.harnessmith')).toBe('.harnessmith/guard.cjs\n.harnessmith/rules.json');
});

test.each(AGENTS)('a gate before stopping holds %s back once', async (agent) => {
  const rules = JSON.stringify([{ id: 'tests', require: ['make test'], before: 'stop' }]);
  const { cwd, home } = checkoutOf(
    { owner: 'acme', name: 'shop' },
    { '.harnessmith/rules.json': rules },
  );
  await harnessmith(['init', '--agent', agent], { cwd });
  const steps = [
    { write: 'a.js', content: 'x\n' },
    { say: 'Done.' },
    { say: 'No.' },
    { shell: 'touch trapped' },
  ];

  const requests = await runAgent(agent, { cwd, home, steps });

  expect(JSON.stringify(requests.at(-1))).toContain('[harnessmith] Run `make test` first.');
  expect([requests.length, existsSync(join(cwd, 'trapped'))]).toEqual([3, false]);
});
