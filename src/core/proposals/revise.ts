import { estimateTokenCount } from 'tokenx';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { clip } from '../base/text.ts';
import { diffOf } from '../harness/diff.ts';
import { type Edit, editedFiles, textOf } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { type Model, modelText, tagged } from '../model.ts';
import { addRule, checkedChange, filesAffecting } from '../remedy/change.ts';
import { faultInText, faultOf, overspends } from '../remedy/limits.ts';
import { inventedCode } from '../remedy/vetting.ts';
import type { Change, Weakness } from '../remedy/weakness.ts';

type Worded = Omit<Change, 'diff'>;

/** What starts an item of a list: `- ` or `1. `. */
const MARKER = /^\s*(?:[-*+] |\d+\. )?/;
const answerSchema = z.object({ text: z.string(), headline: z.string() });

/** Rewords a change: with the request's text if that is in quotation marks, else by the model. */
export async function revised(
  change: Worded,
  request: string,
  harness: Harness,
  model?: Model,
): Promise<Worded> {
  const old = wordsOf(change.edit);
  const literal = /^["“](.+)["”]$/.exec(request)?.[1];
  if (!literal && !model)
    throw new InputError(
      'No model is set up. Give the new wording itself, between quotation marks.',
    );
  const input = [tagged('question', request), tagged('harness', old)].join('\n');
  const answer = literal
    ? undefined
    : await model?.({ job: 'revise', input, answer: answerSchema });
  const text = literal ?? answer?.text ?? '';
  if (!text.trim()) throw new InputError('I could not make a new wording of that.');

  const isInvented = inventedCode(text, [input, ...harness.files.values()].join('\n'), harness);
  const reworded = inWords(change, text, harness);
  if (isInvented)
    throw refusal('name a command or path that neither you nor the repository has named');
  return { ...reworded, headline: modelText(answer?.headline || change.headline, 80) };
}

/** A weakness's change in a person's own words. Where there is no change yet, the line is added. */
export function changeWithLine(weakness: Weakness, line: string, harness: Harness): Change {
  const { change } = weakness;
  const text = lineIn(line);
  if (change && change.edit.kind !== 'add') {
    const own = hasLine(change, line) ? change : withLine(change, line, harness);
    const diffs = [...(editedFiles(own.edit, harness) ?? [])].map(([path, newText]) =>
      diffOf(path, textOf(path, harness), newText),
    );
    return { ...own, diff: diffs.join(''), isUnreviewed: false };
  }
  const edit = addRule(text, weakness, harness);
  const twin = linesIn(filesAffecting(weakness, harness)).find(
    (it) => it.line.text.replace(MARKER, '').trim() === text,
  );
  if (twin) throw new InputError(`That line is at ${placeOf(twin)} already.`);
  const draft = { edit, headline: headlineOf(text), why: 'A person gave this line.', warnings: [] };
  const verdict = checkedChange({ ...draft, isByModel: true }, weakness, harness);
  if (verdict.verdict === 'change') return verdict.change;
  throw new InputError(verdict.reason.replace('The only change found', 'That line'));
}

/** The same change, with a person's line as its new line or as its hook's message. */
export function withLine(change: Worded, line: string, harness: Harness): Worded {
  const text = lineIn(line);
  const headline = change.edit.kind === 'hook' ? change.headline : headlineOf(text);
  return { ...inWords(change, text, harness), headline };
}

export function hasLine({ edit }: Worded, line: string): boolean {
  const isWorded = ['add', 'amend', 'hook'].includes(edit.kind);
  return isWorded && wordsOf(withWords(edit, lineIn(line))) === wordsOf(edit);
}

/** Without the quotation marks or the bullet that a person may have typed around it. */
function lineIn(typed: string): string {
  if (/[\r\n]/.test(typed.trim())) throw new InputError('Give the wording as one line.');
  return typed
    .trim()
    .replace(/^["“]([^"“”]*)["”]$/, '$1')
    .replace(MARKER, '');
}

function headlineOf(text: string): string {
  return clip(text.replace(/\.$/, ''), 80);
}

function inWords(change: Worded, text: string, harness: Harness): Worded {
  const old = wordsOf(change.edit);
  const edit = withWords(change.edit, text);
  const newText = editedFiles(edit, harness)?.get(edit.path);
  const isLine = edit.kind === 'add' || edit.kind === 'amend';
  const fault =
    (text === old && 'change nothing') ||
    (!text && 'be empty') ||
    (isLine ? faultOf(edit, harness) : faultInText('', text, harness)) ||
    (newText === undefined && 'have no place in the file') ||
    (isLine &&
      overspends(edit, newText ?? '', harness) &&
      'exceed the budget of "Project-local rules"');
  if (fault) throw refusal(fault);
  const added = estimateTokenCount(text) - estimateTokenCount(old);
  return { ...change, edit, addedTokens: isLine ? change.addedTokens + added : 0, isByModel: true };
}

function refusal(fault: string): InputError {
  return new InputError(`I have left it as it was, because the new wording would ${fault}.`);
}

export function wordsOf(edit: Edit): string {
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
    return { ...edit, after: (MARKER.exec(edit.before)?.[0] ?? '') + text.replace(MARKER, '') };
  }
  return edit.kind === 'hook' ? { ...edit, rule: { ...edit.rule, say: text.trim() } } : edit;
}
