import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { InputError } from '../core/base/input-error.ts';
import { type Edit, editedFiles } from '../core/harness/edit.ts';
import type { Harness } from '../core/harness/harness.ts';
import type { Weakness } from '../core/ledger/weakness.ts';
import { HOW_TO_UNDO, isDismissed, withDismissal } from '../core/proposals/decisions.ts';
import { changeWithLine } from '../core/proposals/revise.ts';

export type Hiding = 'dismiss' | 'done';

// What a person can do about a weakness, by a flag or at the prompt. A scan or a person can be
// slow, so each write reads the files again.

export async function soundHarness(repository: string): Promise<Harness> {
  const harness = await loadCheckout(repository);
  if (harness.settingsFault) throw new InputError(harness.settingsFault);
  return harness;
}

export function worded(weakness: Weakness, line: string, harness: Harness): Weakness {
  const change = changeWithLine(weakness, line, harness);
  return { ...weakness, verdict: 'change', state: 'ready', change };
}

/** Returns the paths that it wrote. */
export async function writeEdit(edit: Edit, repository: string): Promise<string[]> {
  const files = editedFiles(edit, await soundHarness(repository));
  if (!files) throw new InputError(`${edit.path} changed during the scan. Scan again.`);
  await writeFiles(repository, files);
  return [...files.keys()];
}

/** Returns what the person should know now. */
export async function writeHiding(how: Hiding, it: Weakness, folder: string): Promise<string> {
  const harness = await soundHarness(folder);
  const doneAt = how === 'done' ? new Date().toISOString() : undefined;
  if (!isDismissed(it, harness)) await writeFiles(folder, withDismissal(it, harness, doneAt));
  else if (doneAt) throw new InputError(`${it.id} is dismissed. ${HOW_TO_UNDO}`);
  const until = doneAt && 'It is hidden until it reaches the threshold again in later sessions. ';
  return `${until ?? ''}${HOW_TO_UNDO} Commit that file, and it holds for the team and the App too.`;
}
