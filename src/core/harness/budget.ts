import { estimateTokenCount } from 'tokenx';
import type { Harness } from './harness.ts';
import { outline, rulesSection } from './outline.ts';
import type { RepositorySettings } from './settings.ts';

export type Size = { tokens: number; lines: number };

/** The size of a file's `Project-local rules` section. */
export function rulesSize(text: string): Size {
  const section = rulesSection(outline(text)).map((line) => line.text);
  const rules = section.join('\n').trimEnd();
  return { tokens: estimateTokenCount(rules), lines: rules ? rules.split('\n').length : 0 };
}

/** The size of the `Project-local rules` section in each file that has one. */
export function rulesSizes({ files }: Harness): (Size & { path: string })[] {
  return [...files]
    .filter(([, text]) => /project-local rules/i.test(text))
    .map(([path, text]) => ({ path, ...rulesSize(text) }))
    .filter(({ lines }) => lines > 0);
}

export function isOverBudget({ tokens, lines }: Size, { budget }: RepositorySettings): boolean {
  return tokens > budget.tokens || lines > budget.lines;
}

export function isFull({ tokens, lines }: Size, settings: RepositorySettings): boolean {
  return isOverBudget({ tokens: tokens + 1, lines: lines + 1 }, settings);
}

export function sizeInWords({ tokens, lines }: Size, { budget }: RepositorySettings): string {
  return `${tokens} of ${budget.tokens} tokens and ${lines} of ${budget.lines} lines`;
}
