import { type HookEdit, hookFiles } from '../hooks/install.ts';
import { InputError } from '../input-error.ts';
import { applyEdit, type LineEdit } from './edit.ts';
import type { Harness } from './harness.ts';

/** Stored with its proposal, and applied to whatever the repository holds by then. */
export type Edit = LineEdit | HookEdit;

/** The new text of each file that an edit changes. Nothing if the edit has no place any more. */
export function editedFiles(edit: Edit, harness: Harness): Map<string, string> | undefined {
  if (edit.kind !== 'hook') {
    const isUnreadable = harness.tree.has(edit.path) && !harness.files.has(edit.path);
    const text = isUnreadable ? undefined : applyEdit(edit, harness.files.get(edit.path));
    return text === undefined ? undefined : new Map([[edit.path, text]]);
  }
  try {
    return hookFiles(edit, harness);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
