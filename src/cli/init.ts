import { difference, uniq } from 'es-toolkit';
import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { discoverSessions } from '../adapters/local/discovery.ts';
import * as remotes from '../adapters/local/remotes.ts';
import * as state from '../adapters/local/state.ts';
import { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { InputError, orInputError } from '../core/base/input-error.ts';
import { type Harness } from '../core/harness/harness.ts';
import * as wiring from '../core/harness/wiring.ts';
import type { HookedAgent } from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { uploadNotice } from './privacy.ts';
import { checkpointSessions } from './sessions.ts';
import { type Options, withFeedback } from './terminal.ts';

/** These need no file of their own, so nothing on this machine shows whether a teammate uses them. */
export const USUAL_AGENTS: Format[] = ['claude-code', 'codex'];
const { GUARD_PATH, HOOKED_AGENTS, RULES_PATH, WIRING, isHooked } = wiring;

export async function init({ repository, agent }: Options & { agent?: Format[] }): Promise<void> {
  const harness = await loadCheckout(repository);
  const agents = agent ?? uniq([...USUAL_AGENTS, ...(await agentsInUse(repository, harness))]);
  const files = new Map<string, string>();
  const lines = agents.map((it) => {
    if (!isHooked(it))
      return `${AGENT_NAMES[it]}: it runs no hook commands, so send its sessions with \`harnessmith upload\``;
    const [{ path }, text] = [WIRING[it], wiredSettings(harness, it)];
    if (text) files.set(path, text);
    return `${AGENT_NAMES[it]}: ${text ? 'added the hooks to' : 'the hooks are already in'} ${path}`;
  });
  const hasAdded = files.size > 0;
  if (harness.tree.has(RULES_PATH) && harness.configs.get(GUARD_PATH) !== harness.guard)
    files.set(GUARD_PATH, harness.guard);
  await writeFiles(repository, files);

  const others = agent ? '' : difference<Format>(HOOKED_AGENTS, agents).join(' ');
  const report = [
    files.has(GUARD_PATH) && `Wrote ${GUARD_PATH}, which enforces ${RULES_PATH}`,
    ...lines,
    others && `For a teammate on another agent: harnessmith init --agent ${others}`,
    agents.some(isHooked) && `\n${uploadNotice()}`,
    hasAdded && '\nCommit the change. Nothing is uploaded for a teammate who has not logged in.',
    files.has(WIRING.codex.path) &&
      'Codex asks each person to approve new hooks, and skips them until then.',
    !(await state.logins.get(state.LOGIN)) && 'Next, run `harnessmith login SERVER`.',
  ];
  console.log(report.filter(Boolean).join('\n'));
}

/** The agents that have files in the repository, or sessions on this machine or in its checkpoints. */
export async function agentsInUse(repository: string, harness: Harness): Promise<Format[]> {
  const territory = await remotes.territoryOf(repository);
  const sessions = await withFeedback(async ({ show }) => {
    const [quiet, unkept] = [{ show, warnings: [] }, new TranscriptCache(territory, undefined)];
    const own = await discoverSessions(territory, quiet);
    if (!harness.settings.checkpoints.read) return own;
    return [...own, ...(await checkpointSessions(repository, unkept, quiet))];
  });
  const seen = [...sessions.map(({ format }) => format), ...wiring.agentsWithFiles(harness.tree)];
  return (Object.keys(AGENT_NAMES) as Format[]).filter((it) => it !== 'text' && seen.includes(it));
}

/** An agent's settings plus the upload hooks and any guard hooks. Undefined if none is missing. */
export function wiredSettings({ configs, tree }: Harness, agent: HookedAgent): string | undefined {
  const { path } = WIRING[agent];
  const text = configs.get(path);
  if (text === undefined && tree.has(path))
    throw new InputError(`${path} is a link, or is not UTF-8.`);
  const guard = tree.has(RULES_PATH) ? wiring.guardHooks(agent) : [];
  const hooks = [...wiring.CAPTURE_HOOKS, ...guard];
  const wired = orInputError(() => wiring.withHooks(agent, hooks, text));
  if (wired instanceof InputError) throw new InputError(`${path}: ${wired.message}`);
  return wired === text ? undefined : wired;
}
