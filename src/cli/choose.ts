import { intro, isCancel, log, outro, select, text } from '@clack/prompts';
import { difference } from 'es-toolkit';
import { Cancelled, InputError, orInputError } from '../core/base/input-error.ts';
import { listed } from '../core/base/text.ts';
import { DISMISSED_PATH } from '../core/harness/dismissed.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Change, Weakness } from '../core/ledger/weakness.ts';
import { wordsOf } from '../core/proposals/revise.ts';
import type { Item } from '../core/report/account.ts';
import { diffBlock } from '../core/report/pull-request.ts';
import { afterHiding, soundHarness, worded, writeDismissal, writeEdit } from './choices.ts';
import { pullRequestAsText } from './pull-request-text.ts';
import {
  accountAsText,
  choicesIn,
  EXAMPLES,
  itemAsText,
  pullRequestOf,
  type ScanResult,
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
  const shown = choicesIn(first);
  intro(whatWasRead(first));
  // A single choice needs no list before it.
  const list = accountAsText(difference(first.account, shown[1] ? [] : shown), first, 0);
  if (list) log.message(list);

  const written = new Set<string>();
  let result = first;
  try {
    for (const [index, { id }] of shown.entries()) {
      const item = result.account.find((it) => it.id === id && it.group !== 'hidden');
      if (!item?.weakness) continue;
      const paths = await decide(
        item,
        item.weakness,
        `${index + 1} of ${shown.length}`,
        result,
        repository,
      );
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
  item: Item,
  found: Weakness,
  place: string,
  result: ScanResult,
  repository: string,
): Promise<string[]> {
  let weakness = found;
  log.step(itemAsText(item, result, 0));
  for (;;) {
    const { change } = weakness;
    if (change) log.message(changeAsText(change));
    const choice = await select({
      message: `${place}: what now?`,
      options: [
        { value: 'evidence', label: 'See the evidence' },
        ...(change ? [{ value: 'apply', label: 'Apply', hint: 'to the working tree' }] : []),
        { value: 'reword', label: change ? 'Reword' : 'Write the fix', hint: 'in one line' },
        ...(item.group === 'person'
          ? [{ value: 'done', label: 'Done', hint: 'hide it until it comes back' }]
          : []),
        { value: 'dismiss', label: 'Dismiss', hint: 'never propose it again' },
        { value: 'skip', label: 'Skip' },
        { value: 'quit', label: 'Quit' },
      ],
    });
    if (isCancel(choice) || choice === 'quit') throw new Cancelled();
    if (choice === 'skip') return [];
    if (choice === 'evidence') log.message(evidenceAsText({ ...item, weakness }, result));
    if (choice === 'reword') weakness = await reworded(weakness, result.harness);
    if (choice === 'dismiss' || choice === 'done') {
      await writeDismissal(choice, weakness, repository);
      log.success(wrap(`${choice === 'done' ? 'Done' : 'Dismissed'}. ${afterHiding(choice)}`));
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

function evidenceAsText(item: Item & { weakness: Weakness }, result: ScanResult): string {
  const chosen = { ...result, weaknesses: [item.weakness] };
  const pullRequest = pullRequestOf(chosen);
  return pullRequest ? pullRequestAsText(pullRequest) : itemAsText(item, result, EXAMPLES);
}
