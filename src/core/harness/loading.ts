import { parse } from 'jsonc-parser';
import { z } from 'zod';
import { commonest, unique } from '../base/lists.ts';
import type { Format } from '../sessions/session.ts';
import { type Harness, importsOf, realPath, textsAt } from './harness.ts';
import { WIRING } from './wiring.ts';

/** Codex reads no further into its instructions. */
export const CODEX_BYTES = 32 * 1024;

const RULES_FOLDER = '.claude/rules/';

type Loading = {
  names: string[];
  loadsAll?: boolean;
  followsImports?: boolean;
  loadsRules?: boolean;
};

/** An agent loads the first of `names` that exists, unless it loads them all. */
const LOADING: Record<Format, Loading> = {
  'claude-code': {
    names: ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'],
    followsImports: true,
    loadsRules: true,
  },
  codex: { names: ['AGENTS.override.md', 'AGENTS.md'] },
  copilot: {
    names: ['AGENTS.md', '.github/copilot-instructions.md', 'CLAUDE.md', 'GEMINI.md'],
    loadsAll: true,
    followsImports: true,
    loadsRules: true,
  },
  gemini: { names: ['GEMINI.md'], loadsAll: true, followsImports: true },
  opencode: { names: ['AGENTS.md', 'CLAUDE.md'] },
  pi: { names: ['AGENTS.md', 'CLAUDE.md'] },
  cursor: { names: ['AGENTS.md'] },
  // The agent is not known, so any file that is there may be the one.
  text: { names: ['AGENTS.md', 'CLAUDE.md'] },
};

const geminiSettings = z.object({
  context: z.object({ fileName: z.union([z.string(), z.array(z.string())]) }),
});

export const LOADED_NAMES = unique(Object.values(LOADING).flatMap(({ names }) => names));

/** The files that an agent has in its context at the start of every session. */
export function filesLoadedBy(format: Format, harness: Harness): string[] {
  const { loadsAll, followsImports, loadsRules } = LOADING[format];
  const present = namesFor(format, harness).flatMap((name) => realPath(harness, name) ?? []);
  const loaded = new Set(loadsAll ? present : present.slice(0, 1));
  for (const path of followsImports ? loaded : []) {
    for (const imported of importsOf(path, harness.files.get(path) ?? '')) {
      const real = realPath(harness, imported);
      if (real) loaded.add(real);
    }
  }
  // A rule file with `paths` in its front matter is loaded only when such a file is touched.
  const rules = [...harness.files].filter(
    ([path, text]) =>
      loadsRules && path.startsWith(RULES_FOLDER) && !/^\W*---[^]*?^paths:/m.test(text),
  );
  return unique([...loaded, ...rules.map(([path]) => path)]);
}

/** The same for several agents, with each file's text. */
export function textsLoadedBy(formats: Format[], harness: Harness): Map<string, string> {
  const paths = formats.flatMap((format) => filesLoadedBy(format, harness));
  return textsAt(paths, harness);
}

/** Where a new rule reaches most of the given sessions. The file may not exist yet. */
export function fileForRule(formats: Format[], harness: Harness): string {
  const shared = realPath(harness, 'AGENTS.md');
  const loaded = new Map(unique(formats).map((format) => [format, filesLoadedBy(format, harness)]));
  const reach = (path: string): number =>
    formats.filter((format) => loaded.get(format)?.includes(path)).length;
  const candidates = [...loaded.values()]
    .flatMap((paths) => paths.slice(0, 1))
    .filter((it) => !it.startsWith(RULES_FOLDER));
  const [best] = [...(shared ? [shared] : []), ...candidates].sort((a, b) => reach(b) - reach(a));
  if (best && reach(best) > 0) return best;
  const names = namesFor(commonest(formats) as Format, harness);
  return names.includes('AGENTS.md') || !names.includes('GEMINI.md') ? 'AGENTS.md' : 'GEMINI.md';
}

function namesFor(format: Format, { configs }: Harness): string[] {
  const chosen =
    format === 'gemini' &&
    geminiSettings.safeParse(parse(configs.get(WIRING.gemini.path) ?? '')).data;
  return chosen ? [chosen.context.fileName].flat() : LOADING[format].names;
}

/** The file that defines a named subagent, such as `.claude/agents/reviewer.md`. */
export function definitionOf(subagent: string, harness: Harness): string | undefined {
  const path = [...harness.tree].find(
    (candidate) =>
      /^\.\w+\/agents?\/(?:.*\/)?([^/]+?)(?:\.agent)?\.md$/.exec(candidate)?.[1] === subagent,
  );
  return path && realPath(harness, path);
}
