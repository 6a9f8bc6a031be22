import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { requireFolder } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { LOGIN, logins } from '../adapters/local/state.ts';
import { AGENT_NAMES, type Format } from '../core/evidence/session.ts';
import { HOOKED_AGENTS, WIRING } from '../core/harness/wiring.ts';
import { InputError } from '../core/input-error.ts';
import { agentsInUse, isHooked, wiredSettings } from './agents.ts';

export type InitOptions = { repo?: string; agent?: Format[] };

export async function init(options: InitOptions): Promise<void> {
  const repository = await requireFolder(options.repo ?? (await repositoryAround()));
  const agents = options.agent ?? (await agentsInUse(repository));
  if (agents.length === 0)
    throw new InputError(
      `No agent shows in this repository. Name them with --agent: ${HOOKED_AGENTS.join(', ')}.`,
    );

  // Every file is checked before any is written.
  const plans = await Promise.all(
    agents
      .filter(isHooked)
      .map(async (agent) => ({ agent, text: await wiredSettings(repository, agent) })),
  );
  for (const { agent, text } of plans) {
    const { path } = WIRING[agent];
    if (text !== undefined) {
      await mkdir(dirname(join(repository, path)), { recursive: true });
      await writeFile(join(repository, path), text);
    }
    console.log(
      `${AGENT_NAMES[agent]}: ${text === undefined ? 'the hooks are already in' : 'added the hooks to'} ${path}`,
    );
  }
  for (const agent of agents.filter((it) => !isHooked(it))) {
    console.log(
      `${AGENT_NAMES[agent]}: it runs no hook commands, so send its sessions with \`harnessmith upload\``,
    );
  }

  const changed = plans.filter(({ text }) => text !== undefined).map(({ agent }) => agent);
  if (changed.length > 0)
    console.log('\nCommit the change. The hooks do nothing for a teammate who has not logged in.');
  if (changed.includes('codex'))
    console.log('Codex asks each person to approve new hooks, and skips them until then.');
  if (!(await logins.get(LOGIN))) console.log('Next, run `harnessmith login SERVER`.');
}
