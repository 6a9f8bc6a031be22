import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadCheckout } from '../../src/adapters/local/checkout.ts';
import { filesLoadedBy, filesLoadedIn } from '../../src/core/harness/loading.ts';
import { checkoutOf } from './agents/checkout.ts';
import { runAgent } from './agents/run-agent.ts';

const FALLBACK = {
  '.codex/config.toml': 'project_doc_fallback_filenames = ["TEAM.md", "CLAUDE.md"]\n',
};
const PERSONAL = { 'CLAUDE.local.md': 'Mine.\n', '.gitignore': 'CLAUDE.local.md\n' };
const markOf = (path) => `mark-${Buffer.from(path).toString('hex')}-end`;

// prettier-ignore
test.each([
  ['claude-code', ['AGENTS.md', '.claude/AGENTS.md', 'web/AGENTS.md'], {}],
  ['claude-code', ['AGENTS.md', 'web/AGENTS.md', 'web/CLAUDE.md'], {}],
  ['claude-code', ['AGENTS.md', '.claude/AGENTS.md', 'web/AGENTS.md'], PERSONAL],
  ['claude-code', ['AGENTS.md', '.claude/AGENTS.md', '.claude/CLAUDE.md', 'web/AGENTS.md'], {}],
  ['codex', ['TEAM.md', 'CLAUDE.md'], FALLBACK],
  ['codex', ['AGENTS.md', 'CLAUDE.md'], FALLBACK],
])('%s loads what we say of %j, beside %j', async (agent, paths, others) => {
  const marked = Object.fromEntries(paths.map((it) => [it, `${markOf(it)}\n`]));
  const { cwd, home } = checkoutOf({ owner: 'acme', name: 'shop' }, { ...marked, ...others, 'web/a.js': 'a\n' });
  const read = agent === 'codex' ? { shell: 'cat web/a.js' } : { tool: 'Read', input: { file_path: join(cwd, 'web/a.js') } };
  const harness = await loadCheckout(cwd);

  const sent = JSON.stringify(await runAgent(agent, { cwd, home, steps: [read, { say: 'Done.' }] }));

  const ours = [...filesLoadedBy(agent, harness), ...filesLoadedIn('web', agent, harness)];
  expect(ours.sort()).toEqual(paths.filter((it) => sent.includes(markOf(it))).sort());
});
