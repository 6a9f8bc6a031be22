import { intro, isCancel, log, outro, select, text } from '@clack/prompts';
import { compact, difference } from 'es-toolkit';
import { InputError, orInputError } from '../core/base/input-error.ts';
import { listed } from '../core/base/text.ts';
import { DISMISSED_PATH, type Harness } from '../core/harness/harness.ts';
import type { Change, Weakness } from '../core/ledger/weakness.ts';
import { wordsOf } from '../core/proposals/revise.ts';
import type { Item } from '../core/report/account.ts';
import { diffBlock } from '../core/report/pull-request.ts';
import { soundHarness, worded, writeEdit, writeHiding } from './choices.ts';
import * as output from './scan-output.ts';
import { harmless, paintDiff, wrap } from './terminal.ts';

/** The paths that a choice has changed. Undefined if the person quits. */
type Written = string[] | undefined;

/** Takes a person through the best weaknesses. */
export async function choose(result: output.ScanResult, repository: string): Promise<void> {
  const shown = output.choicesIn(result);
  intro(output.whatWasRead(result));
  // A single choice needs no list before it.
  const list = output.accountAsText(difference(result.account, shown[1] ? [] : shown), result, 0);
  if (list) log.message(list);

  /** Asks until the weakness is dealt with. */
  async function decide(item: Item, weakness: Weakness, message: string): Promise<Written> {
    const [{ change }, isForPerson] = [weakness, item.group === 'person'];
    if (change) log.message(changeAsText(change));
    const options = compact([
      { value: 'evidence', label: 'See the evidence' },
      change && { value: 'apply', label: 'Apply', hint: 'to the working tree' },
      { value: 'reword', label: change ? 'Reword' : 'Write the fix', hint: 'in one line' },
      isForPerson && { value: 'done', label: 'Done', hint: 'hide it until it comes back' },
      { value: 'dismiss', label: 'Dismiss', hint: 'never propose it again' },
      { value: 'skip', label: 'Skip' },
      { value: 'quit', label: 'Quit' },
    ]);
    const choice = await select({ message, options });
    if (choice === 'evidence') {
      const pullRequest = output.pullRequestAsText({ ...result, weaknesses: [weakness] });
      log.message(pullRequest ?? output.itemAsText(item, result, output.EXAMPLES));
      return decide(item, weakness, message);
    }
    if (choice === 'reword') {
      const next = await reworded(weakness, result.harness);
      return next && decide(item, next, message);
    }
    if (choice === 'dismiss' || choice === 'done') {
      const advice = await writeHiding(choice, weakness, repository);
      log.success(wrap(`${choice === 'done' ? 'Done' : 'Dismissed'}. ${advice}`));
      return [DISMISSED_PATH];
    }
    if (choice !== 'apply' || !change) return choice === 'skip' ? [] : undefined;
    const paths = await writeEdit(change.edit, repository);
    log.success(wrap(`Written to ${listed(paths)}.`));
    return paths;
  }

  const written = new Set<string>();
  for (const [index, { id }] of shown.entries()) {
    const item = result.account.find((it) => it.id === id && it.group !== 'hidden');
    if (!item?.weakness) continue;
    log.step(output.itemAsText(item, result, 0));
    const paths = await decide(item, item.weakness, `${index + 1} of ${shown.length}: what now?`);
    if (!paths) break;
    for (const path of paths) written.add(path);
    // A change can cover the next weakness, move its line, or use up the budget.
    if (paths.length > 0) result = await result.judged(await soundHarness(repository));
  }
  const note = output.whatWasNotRead(result);
  if (note) log.message(wrap(note));
  const changed = harmless(`Changed ${listed([...written])}. Nothing is committed.`);
  outro(written.size > 0 ? changed : 'Nothing was changed.');
}

/** Undefined if the person quits. */
async function reworded(weakness: Weakness, harness: Harness): Promise<Weakness | undefined> {
  const line = await text({
    message: 'Your wording, or nothing to go back',
    initialValue: weakness.change && harmless(wordsOf(weakness.change.edit)),
    validate(typed) {
      const tried = typed && orInputError(() => worded(weakness, typed, harness));
      return tried instanceof InputError ? harmless(tried.message) : undefined;
    },
  });
  if (isCancel(line)) return undefined;
  return line ? worded(weakness, line, harness) : weakness;
}

/** The changed lines, and what to know before taking them. */
function changeAsText(change: Change): string[] {
  const partsOf = (line: string): string[] => wrap(line).split('\n');
  const lines = diffBlock(change).split('\n').slice(1, -1);
  return [
    ...lines.flatMap((line) => partsOf(line).map((part) => paintDiff(line, part))),
    ...change.warnings.flatMap((it) => partsOf(`Watch out: ${it}`)),
  ];
}
