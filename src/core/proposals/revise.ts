import { estimateTokenCount } from 'tokenx';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { type Edit, editedFiles } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { type Model, modelText, tagged } from '../model.ts';
import { faultInText, faultOf, overspends } from '../remedy/limits.ts';
import { inventedCode } from '../remedy/vetting.ts';
import type { Candidate } from './proposal.ts';

const answerSchema = z.object({ text: z.string(), headline: z.string() });

/** Rewords a change: with the request's text if that is in quotation marks, else by the model. */
export async function revised(
  change: Candidate['change'],
  request: string,
  harness: Harness,
  model?: Model,
): Promise<Candidate['change']> {
  const old = wordsOf(change.edit);
  const literal = /^["“](.+)["”]$/.exec(request)?.[1];
  if (!literal && !model)
    throw new InputError(
      'The server has no model key. Give the new wording itself, between quotation marks.',
    );
  const input = [tagged('question', request), tagged('harness', old)].join('\n');
  const answer = literal
    ? undefined
    : await model?.({ job: 'revise', input, answer: answerSchema });
  const text = literal ?? answer?.text ?? '';
  if (!text.trim()) throw new InputError('I could not make a new wording of that.');

  const edit = withWords(change.edit, text);
  const newText = editedFiles(edit, harness)?.get(edit.path);
  const isLine = edit.kind === 'add' || edit.kind === 'amend';
  const fault =
    (text === old && 'change nothing') ||
    (isLine ? faultOf(edit, harness) : faultInText('', text, harness)) ||
    (inventedCode(text, [input, ...harness.files.values()].join('\n'), harness) &&
      'name a command or path that neither you nor the repository has named') ||
    (newText === undefined && 'have no place in the file') ||
    (isLine &&
      overspends(edit, newText ?? '', harness) &&
      'exceed the budget of "Project-local rules"');
  if (fault)
    throw new InputError(`I have left it as it was, because the new wording would ${fault}.`);
  return {
    ...change,
    edit,
    headline: modelText(answer?.headline || change.headline, 80),
    addedTokens: isLine
      ? change.addedTokens + estimateTokenCount(text) - estimateTokenCount(old)
      : 0,
    isByModel: true,
  };
}

function wordsOf(edit: Edit): string {
  if (edit.kind === 'add') return edit.rule;
  if (edit.kind === 'amend') return edit.after;
  if (edit.kind === 'hook') return edit.rule.say ?? '';
  throw new InputError(
    "I can reword one line, or a hook's message. For this change, push to the branch.",
  );
}

function withWords(edit: Edit, text: string): Edit {
  if (edit.kind === 'add') return { ...edit, rule: text.trim().replace(/^- /, '') };
  if (edit.kind === 'amend') {
    const marker = /^\s*(?:[-*+] |\d+\. )?/;
    return { ...edit, after: (marker.exec(edit.before)?.[0] ?? '') + text.replace(marker, '') };
  }
  return edit.kind === 'hook' ? { ...edit, rule: { ...edit.rule, say: text.trim() } } : edit;
}
