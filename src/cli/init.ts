import { difference, uniq } from 'es-toolkit';
import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { LOGIN, logins } from '../adapters/local/state.ts';
import { GUARD_PATH, HOOKED_AGENTS, isHooked, RULES_PATH, WIRING } from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { agentsInUse, USUAL_AGENTS, wiredSettings } from './agents.ts';
import { uploadNotice } from './privacy.ts';

export async function init(options: { repo?: string; agent?: Format[] }): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const harness = await loadCheckout(repository);
  const agents =
    options.agent ?? uniq([...USUAL_AGENTS, ...(await agentsInUse(repository, harness))]);

  const hooked = agents.filter(isHooked);
  const files = new Map<string, string>();
  for (const agent of hooked) {
    const text = wiredSettings(harness, agent);
    if (text) files.set(WIRING[agent].path, text);
  }
  const changed = hooked.filter((agent) => files.has(WIRING[agent].path));
  if (harness.tree.has(RULES_PATH) && harness.configs.get(GUARD_PATH) !== harness.guard)
    files.set(GUARD_PATH, harness.guard);
  await writeFiles(repository, files);

  if (files.has(GUARD_PATH)) console.log(`Wrote ${GUARD_PATH}, which enforces ${RULES_PATH}`);
  for (const agent of hooked) {
    const done = changed.includes(agent) ? 'added the hooks to' : 'the hooks are already in';
    console.log(`${AGENT_NAMES[agent]}: ${done} ${WIRING[agent].path}`);
  }
  for (const agent of agents.filter((it) => !isHooked(it))) {
    console.log(
      `${AGENT_NAMES[agent]}: it runs no hook commands, so send its sessions with \`harnessmith upload\``,
    );
  }

  const others = difference<Format>(HOOKED_AGENTS, agents);
  if (!options.agent && others.length > 0)
    console.log(`For a teammate on another agent: harnessmith init --agent ${others.join(' ')}`);

  if (hooked.length > 0) console.log(`\n${uploadNotice()}`);
  if (changed.length > 0)
    console.log('\nCommit the change. Nothing is uploaded for a teammate who has not logged in.');
  if (changed.includes('codex'))
    console.log('Codex asks each person to approve new hooks, and skips them until then.');
  if (!(await logins.get(LOGIN))) console.log('Next, run `harnessmith login SERVER`.');
}
