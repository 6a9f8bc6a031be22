import { uniq } from 'es-toolkit';
import { commonest } from '../base/lists.ts';
import { clip, oneLine } from '../base/text.ts';
import { fromRoot } from '../gate/vouching.ts';
import type { Candidate } from '../ledger/entry.ts';
import { tellingLinesIn } from '../record/calls.ts';
import { callsAmong, type Deed, type Occurrence } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { patternOf, type Recurring, recurringIn, sharedLine } from '../record/recurring.ts';
import { reportsFaultsInCode } from '../sessions/error-lines.ts';
import { isWork, nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

/** The failures that share a line of output. */
export function countsIn({ failures, ci }: WorkRecord): Recurring[] {
  return recurringIn([...failures, ...ci]);
}

/** With no model, this is all that is said of them: what failed, and with which line. */
export function asCandidate({ pattern, occurrences }: Recurring): Candidate {
  const lines = occurrences.map((it) =>
    it.kind === 'ci'
      ? it.quote
      : (tellingLinesIn(it.call.output).find((line) => patternOf(line) === pattern) ?? it.quote),
  );
  const error = `\`${clip(oneLine(fromRoot(sharedLine(lines))).replaceAll('`', "'"), 90)}\``;
  if (occurrences[0].kind === 'ci')
    return {
      by: 'count',
      title: `Changes fail CI with ${error}`,
      signs: [{ output: pattern, among: 'CI failures' }],
      marks: [],
    };
  // In a longer command line, nothing says which part failed.
  const names = callsAmong(occurrences).map(({ call }) => namesOfWork(call));
  const name = commonest(names.flat()) ?? '';
  const isShared = names.every((own) => own.includes(name));
  const title = isShared && name ? `\`${name}\` fails with ${error}` : `Calls fail with ${error}`;
  // A decision about it must reach no further than its title.
  const command = isShared && name ? name.replaceAll(' ', '*') : undefined;
  return {
    by: 'count',
    title,
    signs: [{ command, output: pattern, among: 'failed calls' }],
    marks: [],
  };
}

export function namesOfWork({ kind, tool, text }: Deed): string[] {
  if (kind !== 'shell') return [tool];
  const segments = splitCommand(text).filter(
    ({ isFilter, program }) => !isFilter && program !== 'cd',
  );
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
