import { difference, sortBy } from 'es-toolkit';
import { distance } from 'fastest-levenshtein';
import type { Edit } from '../harness/edit.ts';
import { type Harness, isPartOf, type Place } from '../harness/harness.ts';
import { exists, referencesIn } from '../harness/mentions.ts';
import { codeSpansIn, outline, rulesSection } from '../harness/outline.ts';
import { rulesIn, type TestedRule } from '../harness/rules-file.ts';
import { RULES_PATH } from '../harness/wiring.ts';

/** A merged pull request as GitHub has it, with whatever people changed in it. */
export type Merged = { at: string; commit: string; patches: Map<string, string> };

type Added = { path: string; text: string };

/** What a merged pull request changed in the harness. Stored with the proposal. */
export type Merge = Omit<Merged, 'patches'> & {
  added: Added[];
  removed: string[];
  ruleId?: string;
  /** A rule that was merged to observe. It changes nothing, so it has no effect to measure. */
  observedId?: string;
  /** The scripts and paths that the merged text names, and that existed at the merge. */
  references: string[];
};

/** What is left of a merge in today's harness. Empty if the change was reverted. */
export type Remains = { lines: Place[]; rule?: TestedRule };

export function mergeOf(edit: Edit, { patches, ...merge }: Merged, harness: Harness): Merge {
  const referencesOf = (text = ''): string[] =>
    referencesIn(text).filter((it) => exists(it, harness));
  if (edit.kind !== 'hook') {
    const added = addedBy(edit, patches, harness);
    const removed = edit.kind === 'amend' ? [edit.before] : [];
    return { ...merge, added, removed, references: referencesOf(added[0]?.text) };
  }
  const renamed = /^\+.*"id": *"([^"]+)"/m.exec(patches.get(RULES_PATH) ?? '')?.[1];
  const all = rulesIn(harness, edit.list);
  const rule = all.find(({ id }) => id === edit.rule.id) ?? all.find(({ id }) => id === renamed);
  const { id } = rule ?? edit.rule;
  // A reviewer may have moved the rule to the other list.
  const isEnforced = !edit.list || rulesIn(harness).some((it) => it.id === id);
  const named = isEnforced ? { ruleId: id } : { observedId: id };
  const references = referencesOf(rule && namedBy(rule));
  return { ...merge, ...named, added: [], removed: [], references };
}

/** Of the instruction lines that a pull request added, the one nearest to what was proposed. */
function addedBy(edit: Edit, patches: Merged['patches'], harness: Harness): Added[] {
  const proposed = edit.kind === 'add' ? `- ${edit.rule}` : edit.kind === 'amend' ? edit.after : '';
  // GitHub omits a very large patch.
  if (patches.get(edit.path) === '' || patches.size === 0)
    return [{ path: edit.path, text: proposed }];
  const lines = [...patches]
    .filter(([path]) => /\.mdc?$/.test(path) && (path === edit.path || isPartOf(harness, path)))
    .flatMap(([path, patch]) => patch.split(/\r?\n/).map((line) => ({ path, line })))
    .filter(({ line }) => /^\+(?!#+ ).*\S/.test(line))
    .map(({ path, line }) => ({ path, text: line.slice(1) }));
  return sortBy(lines, [({ text }) => distance(text, proposed)]).slice(0, 1);
}

export function remainsOf({ added, removed, ruleId }: Merge, harness: Harness): Remains {
  const lines = added.flatMap((it) => locate(it, removed, harness) ?? []);
  return { lines, rule: rulesIn(harness).find(({ id }) => id === ruleId) };
}

/** Finds a merged line, even if it has moved or was reworded around the same code spans. */
function locate({ path, text }: Added, removed: string[], { files }: Harness): Place | undefined {
  const holder = [path, ...files.keys()].find((it) => files.get(it)?.includes(text.trim())) ?? path;
  const lines = outline(files.get(holder) ?? '');
  const brought = difference(codeSpansIn(text), removed.flatMap(codeSpansIn));
  const rules = brought.length > 0 ? rulesSection(lines) : [];
  const line =
    lines.find((it) => it.text.trim() === text.trim()) ??
    lines.find(
      (it) =>
        !removed.includes(it.text) &&
        difference(brought, codeSpansIn(it.text)).length === 0 &&
        (distance(it.text, text) < text.length / 3 || rules.includes(it)),
    );
  return line && { path: holder, line };
}

function namedBy(rule: TestedRule): string {
  if ('protect' in rule) return rule.protect.join(' ');
  const commands = 'require' in rule ? rule.require : 'afterEdit' in rule ? [rule.afterEdit] : [];
  return [...commands.map((command) => `\`${command}\``), rule.say].join(' ');
}
