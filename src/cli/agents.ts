import { discoverAllSessions } from '../adapters/local/discovery.ts';
import { territoryOf } from '../adapters/local/territory.ts';
import { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { InputError, orInputError } from '../core/base/input-error.ts';
import type { Harness } from '../core/harness/harness.ts';
import {
  agentsWithFiles,
  CAPTURE_HOOKS,
  guardHooks,
  type HookedAgent,
  RULES_PATH,
  WIRING,
  withHooks,
} from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { checkpointSessions } from './checkpoints.ts';
import { withFeedback } from './terminal.ts';

/** These need no file of their own, so nothing on this machine shows whether a teammate uses them. */
export const USUAL_AGENTS: Format[] = ['claude-code', 'codex'];

/** The agents that have files in the repository, or sessions on this machine or in its checkpoints. */
export async function agentsInUse(
  repository: string,
  { tree, settings }: Harness,
): Promise<Format[]> {
  const territory = await territoryOf(repository);
  const sessions = await withFeedback(async ({ show }) => {
    const [quiet, unkept] = [{ show, warnings: [] }, new TranscriptCache(territory, undefined)];
    return [
      ...(await discoverAllSessions(territory, quiet)),
      ...(settings.checkpoints.read ? await checkpointSessions(repository, unkept, quiet) : []),
    ];
  });
  const seen = new Set([...sessions.map(({ format }) => format), ...agentsWithFiles(tree)]);
  return (Object.keys(AGENT_NAMES) as Format[]).filter(
    (agent) => agent !== 'text' && seen.has(agent),
  );
}

/** An agent's settings plus the upload hooks and any guard hooks. Undefined if none is missing. */
export function wiredSettings({ configs, tree }: Harness, agent: HookedAgent): string | undefined {
  const { path } = WIRING[agent];
  const text = configs.get(path);
  if (text === undefined && tree.has(path))
    throw new InputError(`${path} is a link, or is not UTF-8.`);
  const hooks = [...CAPTURE_HOOKS, ...(tree.has(RULES_PATH) ? guardHooks(agent) : [])];
  const wired = orInputError(() => withHooks(agent, hooks, text));
  if (wired instanceof InputError) throw new InputError(`${path}: ${wired.message}`);
  return wired === text ? undefined : wired;
}
