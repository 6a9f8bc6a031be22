import { intro, isCancel, log, outro, select, text } from '@clack/prompts';
import { Cancelled, InputError, orInputError } from '../core/base/input-error.ts';
import { listed } from '../core/base/text.ts';
import { DISMISSED_PATH } from '../core/harness/dismissed.ts';
import type { Harness } from '../core/harness/harness.ts';
import { type Change, type Weakness, withoutRoutine } from '../core/ledger/weakness.ts';
import { wordsOf } from '../core/proposals/revise.ts';
import { diffBlock } from '../core/report/pull-request.ts';
import { AFTER_DISMISSAL, soundHarness, worded, writeDismissal, writeEdit } from './choices.ts';
import { pullRequestAsText } from './pull-request-text.ts';
import {
  EXAMPLES,
  LISTED_WEAKNESSES,
  pullRequestOf,
  type ScanResult,
  weaknessAsRow,
  weaknessAsText,
  whatWasNotRead,
  whatWasRead,
} from './scan-output.ts';
import { harmless, paint, wrap } from './terminal.ts';

/** Takes a person through the best weaknesses. `judged` gives the result for changed files. */
export async function choose(
  first: ScanResult,
  repository: string,
  judged: (harness: Harness) => Promise<ScanResult>,
): Promise<void> {
  const all = withoutRoutine(first.weaknesses);
  const shown = all.slice(0, LISTED_WEAKNESSES);
  intro(whatWasRead(first));
  log.message(shown.map(weaknessAsRow));
  if (all.length > shown.length) log.message(`--json lists ${all.length - shown.length} more.`);

  const written = new Set<string>();
  let result = first;
  try {
    for (const [index, { id }] of shown.entries()) {
      const weakness = result.weaknesses.find((it) => it.id === id);
      if (!weakness) continue;
      const paths = await decide(weakness, `${index + 1} of ${shown.length}`, result, repository);
      for (const path of paths) written.add(path);
      // A change can cover the next weakness, move its line, or use up the budget.
      if (paths.length > 0) result = await judged(await soundHarness(repository));
    }
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
  }
  const note = whatWasNotRead(result);
  if (note) log.message(wrap(note));
  outro(
    written.size > 0
      ? harmless(`Changed ${listed([...written])}. Nothing is committed.`)
      : 'Nothing was changed.',
  );
}

/** Asks until the weakness is dealt with, and returns the paths that were written. */
async function decide(
  found: Weakness,
  place: string,
  result: ScanResult,
  repository: string,
): Promise<string[]> {
  let weakness = found;
  log.step(weaknessAsText(weakness, result, 0));
  for (;;) {
    const { change } = weakness;
    if (change) log.message(changeAsText(change));
    const choice = await select({
      message: `${place}: what now?`,
      options: [
        { value: 'evidence', label: 'See the evidence' },
        ...(change ? [{ value: 'apply', label: 'Apply', hint: 'to the working tree' }] : []),
        { value: 'reword', label: change ? 'Reword' : 'Write the fix', hint: 'in one line' },
        { value: 'dismiss', label: 'Dismiss', hint: 'never propose it again' },
        { value: 'skip', label: 'Skip' },
        { value: 'quit', label: 'Quit' },
      ],
    });
    if (isCancel(choice) || choice === 'quit') throw new Cancelled();
    if (choice === 'skip') return [];
    if (choice === 'evidence') log.message(evidenceAsText(weakness, result));
    if (choice === 'reword') weakness = await reworded(weakness, result.harness);
    if (choice === 'dismiss') {
      await writeDismissal(weakness, repository);
      log.success(wrap(`Dismissed. ${AFTER_DISMISSAL}`));
      return [DISMISSED_PATH];
    }
    if (choice === 'apply' && change) {
      const paths = await writeEdit(change.edit, repository);
      log.success(wrap(`Written to ${listed(paths)}.`));
      return paths;
    }
  }
}

async function reworded(weakness: Weakness, harness: Harness): Promise<Weakness> {
  const line = await text({
    message: 'Your wording, or nothing to go back',
    initialValue: weakness.change && harmless(wordsOf(weakness.change.edit)),
    validate(typed) {
      const tried = typed && orInputError(() => worded(weakness, typed, harness));
      return tried instanceof InputError ? harmless(tried.message) : undefined;
    },
  });
  if (isCancel(line)) throw new Cancelled();
  return line ? worded(weakness, line, harness) : weakness;
}

/** The changed lines, and what to know before taking them. */
function changeAsText(change: Change): string[] {
  const lines = diffBlock(change).split('\n').slice(1, -1);
  return [
    ...lines.flatMap((line) =>
      wrap(line)
        .split('\n')
        .map((part) =>
          paint(line.startsWith('-') ? 'red' : line.startsWith('+') ? 'green' : 'cyan', part),
        ),
    ),
    ...change.warnings.flatMap((it) => wrap(`Watch out: ${it}`).split('\n')),
  ];
}

function evidenceAsText(weakness: Weakness, result: ScanResult): string {
  const chosen = { ...result, weaknesses: [weakness], isChosen: true };
  const pullRequest = pullRequestOf(chosen);
  return pullRequest ? pullRequestAsText(pullRequest) : weaknessAsText(weakness, result, EXAMPLES);
}
