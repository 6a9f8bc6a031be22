import { z } from 'zod';
import { keywordsIn } from '../base/keywords.ts';
import { groupBy, unique, without } from '../base/lists.ts';
import { oneLine } from '../base/text.ts';
import { rulesSize } from '../harness/budget.ts';
import { applyEdit, type Rewrite, rulesSection } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { outline } from '../harness/outline.ts';
import { namesIn } from '../harness/references.ts';
import { type Model, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';
import { faultInText } from './limits.ts';

const BULLET = /^[-*+] +/;
// A smaller gain is not worth a review.
const LEAST_GAIN = 0.1;
const NEGATION = /\b(?:never|not|no|avoid|without|instead of)\b|n['’]t\b/i;

const answerSchema = z.object({
  rules: z.array(z.object({ from: z.array(z.number()), text: z.string() })),
});
type Merger = z.infer<typeof answerSchema>['rules'][number];

/**
 * Shortens the rules section. Without a model, it can only drop repeated rules.
 * Undefined if the gain is too small to be worth a review.
 */
export async function compression(
  path: string,
  harness: Harness,
  model?: Model,
): Promise<Rewrite | undefined> {
  const text = harness.files.get(path) ?? '';
  const bullets = plainBullets(text);
  const rules = bullets.map((bullet) => bullet.replace(BULLET, ''));
  const numbered = rules.map((rule, index) => `${index + 1}. ${rule}`).join('\n');
  const input = tagged('harness', redact(numbered));
  const worded =
    model && rules.length > 0 && (await model({ job: 'compress', input, answer: answerSchema }));

  const left = new Set(rules.map((_rule, index) => index + 1));
  const lines = [...(worded ? worded.rules : []), ...repeatsIn(rules)].flatMap((group) => {
    const from = unique(group.from).sort((a, b) => a - b);
    const olds = from.map((number) => rules[number - 1] ?? '');
    if (!from.every((it) => left.has(it)) || !saysTheSame(olds, group.text, harness)) return [];
    return from.map((number, index) => {
      left.delete(number);
      const before = bullets[number - 1] ?? '';
      return { before, after: index === 0 ? `${before[0]} ${oneLine(group.text)}` : undefined };
    });
  });

  const edit: Rewrite = { kind: 'compress', path, lines };
  const [before, after] = [rulesSize(text), rulesSize(applyEdit(edit, text) ?? text)];
  const kept = Math.min(after.tokens / before.tokens, after.lines / before.lines);
  return kept <= 1 - LEAST_GAIN ? edit : undefined;
}

/** Whether `text` names the same commands and paths as `olds`, and forbids the same ones. */
export function saysTheSame(olds: string[], text: string, harness: Harness): boolean {
  const before = olds.join(' ');
  const [had, has] = [olds.flatMap(namesIn), namesIn(text)];
  const negatedIn = (rule: string): string[] =>
    sentencesIn(rule).flatMap((it) => namesIn(it.slice(NEGATION.exec(it)?.index ?? it.length)));
  const isSame = (a: string[], b: string[]): boolean =>
    without(a, b).length + without(b, a).length === 0;
  const fault = faultInText(before, text, harness);
  return (
    text.trim() !== '' &&
    text.length < before.length &&
    // A new sentence could be a new constraint.
    sentencesIn(text).length <= olds.flatMap(sentencesIn).length &&
    isSame(had, has) &&
    olds.every((old) => survives(old, text)) &&
    isSame(olds.flatMap(negatedIn), negatedIn(text)) &&
    NEGATION.test(before) === NEGATION.test(text) &&
    // Two prohibitions may become one sentence with one "never".
    (!fault || (fault === 'lift a prohibition' && !faultInText('', text, harness)))
  );
}

/** Whether `text` keeps a rule's commands and paths in order, or lacking those, half its words. */
function survives(rule: string, text: string): boolean {
  const names = namesIn(rule);
  const kept = namesIn(text).filter((it) => names.includes(it));
  if (names.length > 0) return kept.join() === names.join();
  const words = keywordsIn(rule);
  return without(words, keywordsIn(text)).length <= words.length / 2;
}

function sentencesIn(rule: string): string[] {
  return rule.split(/(?<=[.;]) /);
}

/** The one-line bullets of the rules section. Longer rules are never compressed. */
function plainBullets(text: string): string[] {
  const section = rulesSection(outline(text));
  const isWhole = (index: number): boolean => {
    const next = section[index + 1]?.text ?? '';
    const nextWithText = section.slice(index + 1).find((line) => line.text.trim())?.text ?? '';
    return (!next.trim() || BULLET.test(next)) && !/^\s/.test(nextWithText);
  };
  return section
    .filter((it, index) => it.kind === 'prose' && BULLET.test(it.text) && isWhole(index))
    .filter(({ isLocked, generatedBlock }) => !isLocked && !generatedBlock)
    .map((line) => line.text);
}

function repeatsIn(rules: string[]): Merger[] {
  const numbered = rules.map((text, index) => ({ text, number: index + 1 }));
  return [...groupBy(numbered, ({ text }) => oneLine(text).replace(/\.$/, '')).values()]
    .filter((same) => same.length > 1)
    .map((same) => ({ from: same.map(({ number }) => number), text: same[0].text }));
}
