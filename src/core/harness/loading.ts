import type { Format } from '../evidence/session.ts';
import { unique } from '../lists.ts';
import { type Harness, importsOf, realPath } from './harness.ts';

/** Codex reads no further into its instructions. */
export const CODEX_BYTES = 32 * 1024;

/** An agent loads the first of `names` that exists. */
const LOADING: Record<Format, { names: string[]; followsImports: boolean }> = {
  'claude-code': { names: ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'], followsImports: true },
  codex: { names: ['AGENTS.override.md', 'AGENTS.md'], followsImports: false },
  opencode: { names: ['AGENTS.md', 'CLAUDE.md'], followsImports: false },
};

export const LOADED_NAMES = unique(Object.values(LOADING).flatMap(({ names }) => names));

/** The files that an agent has in its context at the start of every session. */
export function filesLoadedBy(format: Format, harness: Harness): string[] {
  const { names, followsImports } = LOADING[format];
  const loaded = new Set(names.flatMap((name) => realPath(harness, name) ?? []).slice(0, 1));
  for (const path of followsImports ? loaded : []) {
    for (const imported of importsOf(path, harness.files.get(path) ?? '')) {
      const real = realPath(harness, imported);
      if (real) loaded.add(real);
    }
  }
  return [...loaded];
}

/** Where a new rule reaches most of the given sessions. The file may not exist yet. */
export function fileForRule(formats: Format[], harness: Harness): string {
  const shared = realPath(harness, 'AGENTS.md');
  const loaded = new Map(unique(formats).map((format) => [format, filesLoadedBy(format, harness)]));
  const reach = (path: string): number =>
    formats.filter((format) => loaded.get(format)?.includes(path)).length;
  const candidates = [...loaded.values()].flatMap((paths) => paths.slice(0, 1));
  const [best] = [...(shared ? [shared] : []), ...candidates].sort((a, b) => reach(b) - reach(a));
  return best ?? 'AGENTS.md';
}

/** The file that defines a named subagent, such as `.claude/agents/reviewer.md`. */
export function definitionOf(subagent: string, harness: Harness): string | undefined {
  const path = [...harness.tree].find(
    (candidate) =>
      /^\.\w+\/agents?\/(?:.*\/)?([^/]+?)(?:\.agent)?\.md$/.exec(candidate)?.[1] === subagent,
  );
  return path && realPath(harness, path);
}
