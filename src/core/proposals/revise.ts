import { estimateTokenCount } from 'tokenx';
import { z } from 'zod';
import { InputError } from '../base/input-error.ts';
import { clip } from '../base/text.ts';
import { checkedChange, overspends } from '../gate/gate.ts';
import { faultInText, orRefusal, Refusal } from '../gate/limits.ts';
import { filesAffecting } from '../gate/placement.ts';
import { namedIn } from '../gate/vouching.ts';
import type { Addition, Amendment, Edit } from '../harness/edit.ts';
import { diffOfFiles, editedFiles, isLineEdit } from '../harness/edit.ts';
import { type Harness, linesIn, placeOf } from '../harness/harness.ts';
import { isDefined } from '../harness/scripts.ts';
import { safetyFaults } from '../judge/safety.ts';
import type { Change, Weakness } from '../ledger/weakness.ts';
import { type Model, modelText, tagged } from '../model.ts';
import type { Worded } from './proposal.ts';

/** What starts an item of a list: `- ` or `1. `. */
const MARKER = /^\s*(?:[-*+] |\d+\. )?/;
const NO_MODEL = 'No model is set up. Give the new wording itself, between quotation marks.';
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
  if (literal) return inWords(change, literal, harness);
  if (!model) throw new InputError(NO_MODEL);
  const input = [tagged('question', request), tagged('harness', old)].join('\n');
  const { text, headline } = await model({ job: 'revise', input, answer: answerSchema });
  if (!text.trim()) throw new InputError('I could not make a new wording of that.');

  const reworded = inWords(change, text, harness);
  const known = [input, ...harness.files.values()].join('\n');
  if (namedIn(old, text).some((it) => !known.includes(it) && !isDefined(it, harness)))
    throw refusal('name a command or path that neither you nor the repository has named');
  const [fault] = await safetyFaults([{ lines: [{ before: old, after: text }] }], model);
  if (fault) throw refusal(fault);
  return { ...reworded, headline: modelText(headline || change.headline, 80) };
}

/** A weakness's change in a person's own words. Where there is no change yet, the line is added. */
export function changeWithLine(weakness: Weakness, line: string, harness: Harness): Change {
  const { change, occurrences } = weakness;
  const text = lineIn(line);
  if (change && change.edit.kind !== 'add') {
    const own = hasLine(change, line) ? change : withLine(change, line, harness);
    return { ...own, diff: diffOfFiles(editedFiles(own.edit, harness) ?? new Map(), harness) };
  }
  const twin = linesIn(filesAffecting(occurrences, harness)).find(
    (it) => it.line.text.replace(MARKER, '').trim() === text,
  );
  if (twin) throw new InputError(`That line is at ${placeOf(twin)} already.`);
  const why = 'A person gave this line.';
  const draft = { addition: { rule: text }, headline: headlineOf(text), why };
  const checked = orRefusal(() => checkedChange(draft, { harness, occurrences }));
  if (checked instanceof Refusal) throw new InputError(`That line would ${checked.fault}.`);
  return { ...checked, isByModel: true };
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
  return (/^\s*["“]([^"“”]*)["”]\s*$/.exec(typed)?.[1] ?? typed.trim()).replace(MARKER, '');
}

function headlineOf(text: string): string {
  return clip(text.replace(/\.$/, ''), 80);
}

function inWords(change: Worded, text: string, harness: Harness): Worded {
  const old = wordsOf(change.edit);
  const edit = withWords(change.edit, text);
  if (text === old) throw refusal('change nothing');
  if (!text.trim()) throw refusal('be empty');
  const fault = faultInText(edit.kind === 'amend' ? edit.before : '', wordsOf(edit), harness);
  if (fault) throw refusal(fault);
  const files = editedFiles(edit, harness);
  if (!files) throw refusal('have no place in the file');
  if (isLineEdit(edit) && [...files].some(([path, it]) => overspends(path, it, harness)))
    throw refusal('exceed the budget of "Project-local rules"');
  const added = estimateTokenCount(text) - estimateTokenCount(old);
  const addedTokens = isLineEdit(edit) ? change.addedTokens + added : 0;
  return { ...change, edit, addedTokens, isByModel: true, replay: undefined };
}

function refusal(fault: string): InputError {
  return new InputError(`I have left it as it was, because the new wording would ${fault}.`);
}

export function wordsOf(edit: Edit): string {
  if (edit.kind === 'add') return edit.rule;
  if (edit.kind === 'amend') return edit.after;
  if (edit.kind === 'hook') return edit.rule.say ?? '';
  const advice = 'For this change, push to the branch.';
  throw new InputError(`I can reword one line, or a hook's message. ${advice}`);
}

function withWords(edit: Edit, text: string): Edit {
  if (edit.kind === 'hook') return { ...edit, rule: { ...edit.rule, say: text.trim() } };
  if (!isLineEdit(edit)) return edit;
  const reword = <T extends Amendment | Addition>(part: T): T =>
    part.kind === 'add'
      ? { ...part, rule: text.trim().replace(/^- /, '') }
      : { ...part, after: (MARKER.exec(part.before)?.[0] ?? '') + text.replace(MARKER, '') };
  // The same line in other files stays the same line.
  const others = edit.others?.map((it) => (wordsOf(it) === wordsOf(edit) ? reword(it) : it));
  return { ...reword(edit), others };
}
