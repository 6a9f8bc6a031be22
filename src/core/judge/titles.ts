import { difference } from 'es-toolkit';
import { commonest } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import { partsOf } from '../harness/edit.ts';
import { type Edit, isLineEdit } from '../harness/files.ts';
import { codeSpansIn } from '../harness/references.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { isFailure, type Occurrence, reviewOf } from '../record/occurrence.ts';
import { patternOf } from '../record/recurring.ts';
import { asCandidate } from './counts.ts';

// Titles that code words from a diff and from what failed, for where the model's may not be shown.

export const SOME_MISTAKE = 'Agents repeat a mistake';

const spans = (texts: string[]): string => listed(texts.slice(0, 2).map((it) => `\`${it}\``));

export function headlineOf(edit: Edit): string {
  if (edit.kind === 'hook')
    return clip(ruleInWords(edit.rule), 90) + (edit.list ? ' (observing only)' : '');
  if (!isLineEdit(edit)) return 'change the instructions';
  if (edit.kind === 'add') return `add "${clip(edit.rule.replace(/\.$/, ''), 80)}"`;
  const [before, after] = [codeSpansIn(edit.before), codeSpansIn(edit.after)];
  const [gone, brought] = [difference(before, after), difference(after, before)];
  return gone[0] && brought[0]
    ? clip(`say ${spans(brought)}, not ${spans(gone)}`, 90)
    : `amend ${plural(partsOf(edit).length, 'line')}`;
}

function ruleInWords(rule: TestedRule): string {
  if ('block' in rule) return `block ${spans([rule.block])}`;
  if ('protect' in rule) return `protect ${spans(rule.protect)}`;
  if ('afterEdit' in rule) return `run ${spans([rule.afterEdit])} after an edit`;
  return `ask for ${spans(rule.require)} before ${spans([rule.before])}`;
}

export function titleFrom(occurrences: Occurrence[], edit?: Edit): string {
  const failures = occurrences.filter(isFailure).filter((it) => it.kind === 'ci' || it.call.output);
  const pattern = commonest(failures.map(({ quote }) => patternOf(quote)));
  const [first, ...others] = failures.filter(({ quote }) => patternOf(quote) === pattern);
  if (first) return asCandidate({ pattern: pattern ?? '', occurrences: [first, ...others] }).title;
  if (edit) return `Agents need this change: ${headlineOf(edit)}`;
  if (occurrences.length === 0 || occurrences.some(({ speaker }) => speaker !== 'person'))
    return SOME_MISTAKE;
  return `${occurrences.every(reviewOf) ? 'Reviewers' : 'People'} keep correcting the same thing`;
}
