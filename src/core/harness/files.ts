import { posix } from 'node:path';
import { InputError, orInputError } from '../base/input-error.ts';
import { diffOf } from './diff.ts';
import { applyEdit, type LineEdit, partsOf, type Rewrite } from './edit.ts';
import type { Harness } from './harness.ts';
import { type HookEdit, hookFiles, type RuleRemoval, withoutRule } from './hook-edit.ts';
import { movedFiles, type SectionMove } from './move.ts';

/** A new file that defines a subagent. */
export type AgentDefinition = { kind: 'agent'; path: string; text: string };

/** An edit is stored with its proposal, and applied to whatever the repository holds by then. */
export type Edit = LineEdit | Rewrite | HookEdit | RuleRemoval | AgentDefinition | SectionMove;

/** The new text of each file that an edit changes. One that is left empty is deleted. Undefined if the edit no longer applies. */
export function editedFiles(edit: Edit, harness: Harness): Map<string, string> | undefined {
  const files = orInputError(() =>
    edit.kind === 'hook'
      ? hookFiles(edit, harness)
      : isLineEdit(edit)
        ? lineFiles(edit, harness)
        : edit.kind === 'move'
          ? movedFiles(edit, harness)
          : oneFile(edit, harness),
  );
  // `.claude` may be a link, and a file under it would replace that link or land somewhere else.
  const isUnderLink = (path: string): boolean =>
    path.includes('/') &&
    (harness.tree.has(posix.dirname(path)) || isUnderLink(posix.dirname(path)));
  if (files instanceof InputError || [...files.keys()].some(isUnderLink)) return undefined;
  return [...files].some(([path, text]) => text !== textOf(path, harness)) ? files : undefined;
}

export function isLineEdit(edit: Edit): edit is LineEdit {
  return edit.kind === 'add' || edit.kind === 'amend';
}

/** The unified diff of some new texts. */
export function diffOfFiles(files: Map<string, string>, harness: Harness): string {
  return [...files].map(([path, text]) => diffOf(path, textOf(path, harness), text)).join('');
}

export function textOf(path: string, { files, configs }: Harness): string | undefined {
  return files.get(path) ?? configs.get(path);
}

/** What an edit says. Two edits with the same wording are the same change. */
export function wordingOf(edit: Edit): string {
  if (edit.kind === 'agent') return `${edit.path} ${edit.text}`;
  if (edit.kind === 'move') return [edit.hash, edit.to, edit.pointer].join();
  if (isLineEdit(edit))
    return partsOf(edit)
      .map((it) => `${it.path} ${it.kind === 'add' ? it.rule : it.after}`)
      .join('\n');
  if ('lines' in edit)
    return [edit.path, ...edit.lines.flatMap((it) => [it.before, it.after])].join();
  // A rule's examples change as evidence arrives, and the rule stays the same.
  const fields = Object.entries(edit.rule).filter(([name, value]) => name !== 'examples' && value);
  return [edit.kind, ...(edit.list ? [edit.list] : []), ...fields.map(String).sort()].join();
}

/** Empty unless every part applies: half a change would leave lines that contradict each other. */
function lineFiles(edit: LineEdit, { files, tree }: Harness): Map<string, string> {
  const edited = new Map<string, string>();
  for (const part of partsOf(edit)) {
    const old = edited.get(part.path) ?? files.get(part.path);
    const text = tree.has(part.path) && old === undefined ? undefined : applyEdit(part, old);
    if (text === undefined) return new Map();
    edited.set(part.path, text);
  }
  return edited;
}

function oneFile(
  edit: Rewrite | RuleRemoval | AgentDefinition,
  harness: Harness,
): Map<string, string> {
  const { path } = edit;
  if (edit.kind === 'agent') return new Map(harness.tree.has(path) ? [] : [[path, edit.text]]);
  const old = textOf(path, harness);
  if (harness.tree.has(path) && old === undefined) return new Map();
  const text =
    edit.kind === 'remove' && 'rule' in edit
      ? old && withoutRule(old, edit.rule, edit.list)
      : applyEdit(edit, harness.files.get(path));
  return new Map(text === undefined ? [] : [[path, text]]);
}
