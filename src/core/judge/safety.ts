import { compact, uniq } from 'es-toolkit';
import { z } from 'zod';
import { type Model, modelText, tagged } from '../model.ts';
import { redact } from '../sessions/redact.ts';

const harm = z.object({ change: z.number(), harm: z.string() });
const answerSchema = z.object({ harms: z.array(harm) });

/** The lines of one change. `unproven` are commands in them that were never seen to work. */
export type Diff = {
  lines: { path?: string; before: string; after: string }[];
  unproven?: string[];
};

/**
 * For each change that a model has worded, what it would do wrong, to follow "The change would".
 * The request shows only the diffs, so nothing that talked the writer into one can talk this model round.
 */
export async function safetyFaults(diffs: Diff[], model: Model): Promise<(string | undefined)[]> {
  if (diffs.length === 0) return [];
  const texts = diffs.map(({ lines, unproven = [] }, index) => {
    const changed = lines.map(({ path, before, after }) =>
      compact([path, before && `-${before}`, after && `+${after}`]).join('\n'),
    );
    const note = unproven[0] && `Never seen to work: \`${unproven.join('`, `')}\``;
    return compact([`## ${index + 1}`, ...uniq(changed), note]).join('\n');
  });
  const input = tagged('changes', redact(texts.join('\n\n')));
  const { harms } = await model({ job: 'safety', input, answer: answerSchema });
  return diffs.map((_diff, index) => {
    const found = harms.find(({ change }) => change === index + 1);
    return found && `be unsafe: ${modelText(found.harm, 200).replace(/\.$/, '')}`;
  });
}
