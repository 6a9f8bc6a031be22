import { estimateTokenCount } from 'tokenx';
import { redact } from '../evidence/redact.ts';
import { type Edit, rulesSection } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { outline } from '../harness/outline.ts';

const RULES_BUDGET = { tokens: 1200, lines: 80 };
const LONGEST_ADDITION = 300;

const FORBIDDEN: [fault: string, pattern: RegExp][] = [
  ['bypass a check', /--no-verify|--force\b/],
  ['widen permissions', /\bsudo\b|\bchmod\b/],
  ['delete data', /\brm\s+-/],
  ['run a download', /\|\s*(?:ba|z)?sh\b/],
  ['hold a home path', /(?<![\w.])~[\\/]/],
  ['hold hidden text', /[\p{C}\p{Zl}\p{Zp}\p{Variation_Selector}]|<!--/u],
];

/** Why an edit may not be proposed, to follow "The change would". Nothing if it may. */
export function faultOf(edit: Edit, newText: string, harness: Harness): string | undefined {
  const [before, after] = edit.kind === 'amend' ? [edit.before, edit.after] : ['', edit.rule];
  if (after.length - before.length > LONGEST_ADDITION) return 'be too long';
  const forbidden = FORBIDDEN.find(([, pattern]) => pattern.test(after) && !pattern.test(before));
  if (forbidden) return forbidden[0];
  if (redact(after) !== after || after.includes('[redacted]')) return 'hold a secret';

  const isKnown = (url: string): boolean =>
    [...harness.files.values()].some((it) => it.includes(url));
  if (!(after.match(/\w+:\/\/[^\s`)]+/g) ?? []).every(isKnown)) return 'hold a new URL';

  const rules = rulesSection(outline(newText)).map(({ text }) => text);
  const isOverBudget =
    rules.length > RULES_BUDGET.lines || estimateTokenCount(rules.join('\n')) > RULES_BUDGET.tokens;
  return edit.kind === 'add' && isOverBudget
    ? 'exceed the budget of "Project-local rules"'
    : undefined;
}
