import { difference, uniq } from 'es-toolkit';
import { z } from 'zod';
import { groupBy } from '../base/lists.ts';
import { numbered, oneLine } from '../base/text.ts';
import { faultInText } from '../gate/limits.ts';
import { rulesSize } from '../harness/budget.ts';
import { applyEdit, type Rewrite } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { namesIn } from '../harness/mentions.ts';
import { outline, rulesSection } from '../harness/outline.ts';
import { type Model, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';
import { safetyFaults } from './safety.ts';

const BULLET = /^[-*+] +/;
// A smaller gain is not worth a review.
const LEAST_GAIN = 0.1;
const merger = z.object({ from: z.array(z.number()), text: z.string() });
const mergersSchema = z.object({ rules: z.array(merger) });
type Merger = z.infer<typeof merger>;

/** Shortens the rules section, if that gains enough. Without a model, it can only drop repeated rules. */
export async function compression(
  path: string,
  harness: Harness,
  model?: Model,
): Promise<Rewrite | undefined> {
  const text = harness.files.get(path) ?? '';
  const bullets = plainBullets(text);
  const rules = bullets.map((bullet) => bullet.replace(BULLET, ''));
  const worded = model && rules.length > 0 ? await mergersOf(rules, harness, model) : [];
  const merged = new Set<number>();
  const lines = [...worded, ...repeatsIn(rules)].flatMap((group) => {
    const from = uniq(group.from).sort((a, b) => a - b);
    if (from.some((it) => merged.has(it) || !bullets[it - 1])) return [];
    return from.map((number, index) => {
      merged.add(number);
      const before = bullets[number - 1] ?? '';
      return { before, after: index === 0 ? `${before[0]} ${oneLine(group.text)}` : undefined };
    });
  });

  const edit: Rewrite = { kind: 'compress', path, lines };
  const [before, after] = [rulesSize(text), rulesSize(applyEdit(edit, text) ?? text)];
  const kept = Math.min(after.tokens / before.tokens, after.lines / before.lines);
  return kept <= 1 - LEAST_GAIN ? edit : undefined;
}

async function mergersOf(rules: string[], harness: Harness, model: Model): Promise<Merger[]> {
  const input = tagged('harness', redact(numbered(rules)));
  const answer = await model({ job: 'compress', input, answer: mergersSchema });
  const sound = answer.rules.flatMap(({ from, text }) => {
    const olds = uniq(from).map((number) => rules[number - 1] ?? '');
    const lines = [{ before: olds.join('\n-'), after: text }];
    return namesTheSame(olds, text, harness) ? { from, text, lines } : [];
  });
  const faults = await safetyFaults(sound, model);
  return sound.filter((_it, index) => !faults[index]);
}

/** Whether `text` is shorter than `olds`, and names the same commands and paths, each rule's in their order. */
function namesTheSame(olds: string[], text: string, harness: Harness): boolean {
  const [before, had, has] = [olds.join(' '), olds.flatMap(namesIn), namesIn(text)];
  const survives = (old: string): boolean =>
    has.filter((it) => namesIn(old).includes(it)).join() === namesIn(old).join();
  const isShorter = text.trim() !== '' && text.length < before.length;
  const isSame = difference(has, had).length === 0 && olds.every(survives);
  return isShorter && isSame && !faultInText(before, text, harness);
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
  const all = rules.map((text, index) => ({ text, number: index + 1 }));
  return [...groupBy(all, ({ text }) => oneLine(text).replace(/\.$/, '')).values()]
    .filter((same) => same.length > 1)
    .map((same) => ({ from: same.map(({ number }) => number), text: same[0].text }));
}
