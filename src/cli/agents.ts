import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { discoverOpencodeSessions, discoverSessions } from '../adapters/local/discovery.ts';
import { territoryOf } from '../adapters/local/territory.ts';
import type { Format } from '../core/evidence/session.ts';
import { CAPTURE_HOOKS, type HookedAgent, WIRING, withHooks } from '../core/harness/wiring.ts';
import { InputError } from '../core/input-error.ts';
import { unique } from '../core/lists.ts';
import { withProgress } from './terminal.ts';

const RECENT_MS = 90 * 24 * 60 * 60 * 1000;

const SIGNS: [Format, string[]][] = [
  ['claude-code', ['.claude', 'CLAUDE.md']],
  ['codex', ['.codex']],
  ['copilot', ['.github/copilot-instructions.md', '.github/hooks']],
  ['gemini', ['.gemini', 'GEMINI.md']],
  ['cursor', ['.cursor', '.cursorrules']],
  ['opencode', ['.opencode', 'opencode.json']],
  ['pi', ['.pi']],
];

/** The agents that have files in the repository, or recent sessions of it on this machine. */
export async function agentsInUse(repository: string): Promise<Format[]> {
  const territory = await territoryOf(repository);
  const sessions = await withProgress(async (show) => [
    ...(await discoverSessions(territory, { show, warnings: [] }, Date.now() - RECENT_MS)),
    ...(await discoverOpencodeSessions(territory, { show, warnings: [] })),
  ]);
  const seen = unique(sessions.map(({ format }) => format));
  return SIGNS.filter(
    ([agent, names]) =>
      seen.includes(agent) || names.some((name) => existsSync(join(repository, name))),
  ).map(([agent]) => agent);
}

export function isHooked(agent: Format): agent is HookedAgent {
  return agent in WIRING;
}

/** An agent's settings file as it would be with the hooks. Nothing if it has them already. */
export async function wiredSettings(
  repository: string,
  agent: HookedAgent,
): Promise<string | undefined> {
  const { path } = WIRING[agent];
  try {
    const file = join(repository, path);
    const text = existsSync(file) ? await readFile(file, 'utf8') : undefined;
    const wired = withHooks(agent, CAPTURE_HOOKS, text);
    return wired === text ? undefined : wired;
  } catch (error) {
    throw new InputError(`${path}: ${(error as Error).message}`);
  }
}
