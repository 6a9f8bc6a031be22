import { sumBy } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { groupBy } from '../base/lists.ts';
import { listed, plural } from '../base/text.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import type { Harness } from './harness.ts';
import { codexBytes, textsLoadedBy } from './loading.ts';
import { outline } from './outline.ts';

/** What some agents read at the start of every session. The tokens are an estimate. */
export type Cost = { agents: string[]; files: string[]; lines: number; tokens: number };

/** Agents that load the same text share an entry. The dearest is first. */
export function costsOf(formats: Format[], harness: Harness): Cost[] {
  const costs = formats.flatMap((format) => {
    const loaded = textsLoadedBy([format], harness);
    const texts = [...loaded.values()].map((text) =>
      format === 'codex' ? Buffer.from(text).subarray(0, codexBytes(harness)).toString() : text,
    );
    const lines = sumBy(texts, (text) => outline(text).length);
    const tokens = estimateTokenCount(texts.join('\n'));
    return lines > 0 ? { format, files: [...loaded.keys()], lines, tokens } : [];
  });
  return [...groupBy(costs, ({ files, tokens }) => `${files.join()} ${tokens}`).values()]
    .map((same) => {
      const [{ files, lines, tokens }] = same;
      const agents = same.flatMap(({ format }) => (format === 'text' ? [] : AGENT_NAMES[format]));
      return { agents, files, lines, tokens };
    })
    .sort((a, b) => b.tokens - a.tokens);
}

/** A sentence for each entry. */
export function costsInWords(costs: Cost[], quote = (path: string): string => path): string[] {
  return costs.map(({ agents, files, lines, tokens }) => {
    const names = files.map(quote);
    if (files.length > 4) names.splice(3, Infinity, plural(files.length - 3, 'more file'));
    const unnamed = costs.length > 1 ? ' of another agent' : '';
    const whose = agents.length > 0 ? ` of ${listed(agents)}` : unnamed;
    return `Each session${whose} starts with ${plural(lines, 'line')}, about ${plural(tokens, 'token')}, from ${listed(names)}.`;
  });
}
