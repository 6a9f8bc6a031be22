import { posix } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { InputError, orInputError } from '../base/input-error.ts';
import { applyEdit, type LineEdit, partsOf, type Rewrite } from './edit.ts';
import { upFrom } from './folders.ts';
import type { Harness } from './harness.ts';
import { type HookEdit, hookFiles, type RuleRemoval, withoutRule } from './hook-edit.ts';
import { movedFiles, type SectionMove } from './move.ts';

/** A new file that defines a subagent. */
export type AgentDefinition = { kind: 'agent'; path: string; text: string };

/** An edit is stored with its proposal, and applied to whatever the repository holds by then. */
export type Edit = LineEdit | Rewrite | HookEdit | RuleRemoval | AgentDefinition | SectionMove;

const NO_FILE = '/dev/null';

/** The new text of each file that an edit changes. One that is left empty is deleted. Undefined if the edit no longer applies. */
export function editedFiles(edit: Edit, harness: Harness): Map<string, string> | undefined {
  const files = orInputError(() => newTexts(edit, harness));
  // `.claude` may be a link, and a file under it would replace that link or land somewhere else.
  const isUnderLink = (path: string): boolean =>
    upFrom(posix.dirname(path)).some((it) => harness.tree.has(it));
  if (files instanceof InputError || [...files.keys()].some(isUnderLink)) return undefined;
  return [...files].some(([path, text]) => text !== textOf(path, harness)) ? files : undefined;
}

export function isLineEdit(edit: Edit): edit is LineEdit {
  return edit.kind === 'add' || edit.kind === 'amend';
}

/** The unified diff of some new texts, which `git apply` takes. */
export function diffOfFiles(files: Map<string, string>, harness: Harness): string {
  const options = { context: 2, headerOptions: FILE_HEADERS_ONLY };
  const diffs = [...files].map(([path, text]) => {
    const old = textOf(path, harness);
    const [from, to] = [old === undefined ? NO_FILE : `a/${path}`, text ? `b/${path}` : NO_FILE];
    return createTwoFilesPatch(from, to, old ?? '', text, undefined, undefined, options);
  });
  return diffs.join('');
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
function newTexts(edit: Edit, harness: Harness): Map<string, string> {
  const { files, tree } = harness;
  if (edit.kind === 'hook') return hookFiles(edit, harness);
  if (edit.kind === 'move') return movedFiles(edit, harness);
  if (edit.kind === 'agent') return new Map(tree.has(edit.path) ? [] : [[edit.path, edit.text]]);
  if (edit.kind === 'remove' && 'rule' in edit) {
    const old = textOf(edit.path, harness);
    return new Map(old ? [[edit.path, withoutRule(old, edit.rule, edit.list)]] : []);
  }
  const edited = new Map<string, string>();
  for (const part of isLineEdit(edit) ? partsOf(edit) : [edit]) {
    const old = edited.get(part.path) ?? files.get(part.path);
    const text = tree.has(part.path) && old === undefined ? undefined : applyEdit(part, old);
    if (text === undefined) return new Map();
    edited.set(part.path, text);
  }
  return edited;
}
