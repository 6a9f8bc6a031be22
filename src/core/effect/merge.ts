import { difference } from 'es-toolkit';
import { distance } from 'fastest-levenshtein';
import { rulesSection } from '../harness/edit.ts';
import type { Edit } from '../harness/files.ts';
import { type Harness, isPartOf } from '../harness/harness.ts';
import { rulesIn } from '../harness/hook-edit.ts';
import { outline } from '../harness/outline.ts';
import type { Place } from '../harness/places.ts';
import { codeSpansIn, exists, referencesIn } from '../harness/references.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { RULES_PATH } from '../harness/wiring.ts';

/** A merged pull request as GitHub has it, with whatever people changed in it. */
export type Merged = { at: string; commit: string; patches: Map<string, string> };

/** What a merged pull request changed in the harness. Stored with the proposal. */
export type Merge = {
  at: string;
  commit: string;
  added: { path: string; text: string }[];
  removed: string[];
  ruleId?: string;
  /** A rule that was merged to observe. It changes nothing, so it has no effect to measure. */
  observedId?: string;
  /** The scripts and paths that the merged text names, and that existed at the merge. */
  references: string[];
};

/** What is left of a merge in today's harness. Empty if the change was reverted. */
export type Remains = { lines: Place[]; rule?: TestedRule };

export function mergeOf(edit: Edit, { at, commit, patches }: Merged, harness: Harness): Merge {
  const changed = (sign: '+' | '-'): Merge['added'] =>
    [...patches].flatMap(([path, patch]) =>
      patch
        .split(/\r?\n/)
        .filter((line) => line.startsWith(sign) && /^(?!#+ ).*\S/.test(line.slice(1)))
        .map((line) => ({ path, text: line.slice(1) })),
    );
  const referencesOf = (text: string): string[] =>
    referencesIn(text).filter((it) => exists(it, harness));

  if (edit.kind === 'hook') {
    const renamed = /^\+.*"id": *"([^"]+)"/m.exec(patches.get(RULES_PATH) ?? '')?.[1];
    const rules = rulesIn(harness, edit.list);
    const rule =
      rules.find(({ id }) => id === edit.rule.id) ?? rules.find(({ id }) => id === renamed);
    const references = rule ? referencesOf(namedBy(rule)) : [];
    const { id } = rule ?? edit.rule;
    // A reviewer may have moved the rule to the other list.
    const isEnforced = rulesIn(harness).some((it) => it.id === id);
    const named = edit.list && !isEnforced ? { observedId: id } : { ruleId: id };
    return { at, commit, added: [], removed: [], ...named, references };
  }
  const isInstruction = ({ path }: { path: string }): boolean =>
    /\.mdc?$/.test(path) && (path === edit.path || isPartOf(harness, path));
  const proposed = edit.kind === 'add' ? `- ${edit.rule}` : edit.kind === 'amend' ? edit.after : '';
  const nearest = (lines: Merge['added'], text: string): Merge['added'] =>
    lines
      .filter(isInstruction)
      .sort((a, b) => distance(a.text, text) - distance(b.text, text))
      .slice(0, 1);
  // GitHub omits a very large patch. Otherwise take only the added line nearest to ours.
  const added =
    patches.get(edit.path) === '' || patches.size === 0
      ? [{ path: edit.path, text: proposed }]
      : nearest(changed('+'), proposed);
  const removed = edit.kind === 'amend' ? [edit.before] : [];
  return { at, commit, added, removed, references: referencesOf(added[0]?.text ?? '') };
}

export function remainsOf({ added, removed, ruleId }: Merge, harness: Harness): Remains {
  return {
    lines: added.flatMap(({ path, text }) => locate(path, text, removed, harness) ?? []),
    rule: rulesIn(harness).find(({ id }) => id === ruleId),
  };
}

/** Finds a merged line, even if it has moved or was reworded around the same code spans. */
function locate(
  path: string,
  text: string,
  removed: string[],
  { files }: Harness,
): Place | undefined {
  const holder = [path, ...files.keys()].find((it) => files.get(it)?.includes(text.trim())) ?? path;
  const lines = outline(files.get(holder) ?? '');
  const brought = difference(codeSpansIn(text), removed.flatMap(codeSpansIn));
  const rules = rulesSection(lines);
  const line =
    lines.find((it) => it.text.trim() === text.trim()) ??
    lines.find(
      (it) =>
        !removed.includes(it.text) &&
        difference(brought, codeSpansIn(it.text)).length === 0 &&
        (distance(it.text, text) < text.length / 3 || (brought.length > 0 && rules.includes(it))),
    );
  return line && { path: holder, line };
}

function namedBy(rule: TestedRule): string {
  if ('protect' in rule) return rule.protect.join(' ');
  const commands = 'require' in rule ? rule.require : 'afterEdit' in rule ? [rule.afterEdit] : [];
  return [...commands.map((command) => `\`${command}\``), rule.say].join(' ');
}
