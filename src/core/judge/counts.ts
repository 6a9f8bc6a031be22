import { uniq } from 'es-toolkit';
import { commonest, remembering } from '../base/lists.ts';
import { clip, oneLine } from '../base/text.ts';
import { fromRoot } from '../gate/vouching.ts';
import type { Candidate } from '../ledger/ledger.ts';
import { tellingLinesIn } from '../record/calls.ts';
import { callsAmong, type Deed, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { patternOf, type Recurring, recurringIn, sharedLine } from '../record/recurring.ts';
import { reportsFaultsInCode } from '../sessions/error-lines.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

/** The failures that share a line of output. */
export const countsIn = remembering((it: WorkRecord) => recurringIn([...it.failures, ...it.ci]));

/** With no model, this is all that is said of them: what failed, and with which line. */
export function asCandidate({ pattern, occurrences }: Recurring): Candidate {
  // Making a line's pattern is slow, and most lines lack the pattern's first word.
  const [word = ''] = pattern.split(/[* ]/);
  const fits = (line: string): boolean =>
    line.toLowerCase().includes(word) && patternOf(line) === pattern;
  const lines = occurrences.map(
    (it) => (it.kind === 'call' && tellingLinesIn(it.call.output).find(fits)) || it.quote,
  );
  const error = `\`${clip(oneLine(fromRoot(sharedLine(lines))).replaceAll('`', "'"), 90)}\``;
  // In a longer command line, nothing says which part failed.
  const [first = [], ...others] = callsAmong(occurrences).map(({ call }) => namesOfWork(call));
  const name = commonest(first.filter((it) => others.every((own) => own.includes(it))));
  const isCi = occurrences[0].kind === 'ci';
  const subject = name ? `\`${name}\` fails` : 'Calls fail';
  const title = `${isCi ? 'Changes fail CI' : subject} with ${error}`;
  // A decision about it must reach no further than its title.
  const command = name?.replaceAll(' ', '*') || undefined;
  const among = isCi ? 'CI failures' : 'failed calls';
  return { by: 'count', title, signs: [{ command, output: pattern, among }], marks: [] };
}

export function namesOfWork({ kind, tool, text }: Deed): string[] {
  if (kind !== 'shell') return [tool];
  const segments = splitCommand(text).filter((it) => !it.isFilter && it.program !== 'cd');
  return uniq((segments.some(isWork) ? segments.filter(isWork) : segments).map(nameOf));
}

/** Slips with an agent's own file tools, people's rejections and red checks come with any work. */
export function isRoutine(occurrences: Occurrence[]): boolean {
  const usual = callsAmong(occurrences).filter(
    ({ call }) =>
      ['read', 'search', 'edit'].includes(call.kind) ||
      ['denied', 'interrupted'].includes(call.outcome) ||
      reportsFaultsInCode(call.output),
  );
  return 2 * usual.length > occurrences.length;
}
