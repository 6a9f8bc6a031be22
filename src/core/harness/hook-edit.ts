import { findNodeAtLocation } from 'jsonc-parser';
import { InputError, orInputError } from '../base/input-error.ts';
import type { Harness } from './harness.ts';
import { appendToList, parseSettings, removeFromList } from './json-edit.ts';
import { lineEndAt } from './outline.ts';
import { parseRules, type RuleList, type TestedRule } from './rules-file.ts';
import { GUARD_PATH, guardHooks, RULES_PATH, WIRING, withHooks } from './wiring.ts';

/** With `list`, the rule only observes, so it needs no guard. */
type RuleEdit = { path: typeof RULES_PATH; rule: TestedRule; list?: 'observe' };

/** Adds a rule, or replaces the one with its id. A first rule also installs hooks for `agents`. */
export type HookEdit = RuleEdit & { kind: 'hook'; agents: (keyof typeof WIRING)[] };
export type RuleRemoval = RuleEdit & { kind: 'remove' };

const NO_RULES = '{\n  "rules": []\n}\n';

/** The new text of each file that a hook edit changes. Throws if one cannot be edited. */
export function hookFiles({ rule, agents, list }: HookEdit, harness: Harness): Map<string, string> {
  const edited = (path: string, edit: (text?: string) => string): [string, string] => {
    if (harness.tree.has(path) && !harness.configs.has(path))
      throw new InputError(`${path}: It is not a plain text file.`);
    const text = orInputError(() => edit(harness.configs.get(path)));
    if (text instanceof InputError) throw new InputError(`${path}: ${text.message}`);
    return [path, text];
  };
  const rules = edited(RULES_PATH, (text = NO_RULES) => withRule(text, rule, list));
  if (list) return new Map([rules]);
  if (harness.tree.has(GUARD_PATH)) {
    // A rule that is there already leaves nothing to propose, however old the guard is.
    const updatesGuard = isGuardBehind(harness) && rules[1] !== harness.configs.get(RULES_PATH);
    return new Map(updatesGuard ? [rules, [GUARD_PATH, harness.guard]] : [rules]);
  }
  const wiring = agents.map((agent) =>
    edited(WIRING[agent].path, (text) => withHooks(agent, guardHooks(agent), text)),
  );
  return new Map([rules, ...wiring, [GUARD_PATH, harness.guard]]);
}

/** Whether the committed guard is not this release's, nor that of a later one. */
export function isGuardBehind({ configs, guard }: Harness): boolean {
  // Git may check a file out with the line ends of Windows.
  const committed = configs.get(GUARD_PATH)?.replaceAll('\r\n', '\n');
  if (committed === undefined || committed === guard) return false;
  return revisionOf(committed) <= revisionOf(guard);
}

/** The repository's hook rules. Empty if the list is broken, which `harnessmith check` reports. */
export function rulesIn({ configs }: Harness, list?: RuleList): TestedRule[] {
  return listedIn(configs.get(RULES_PATH) ?? NO_RULES, list);
}

export function listedIn(text: string, list?: RuleList): TestedRule[] {
  const rules = orInputError(() => parseRules(text, list));
  return rules instanceof InputError ? [] : rules;
}

/** The rules file without one rule. The guard stays installed, and does nothing without rules. */
export function withoutRule(text: string, { id }: TestedRule, list?: RuleList): string {
  const index = listedIn(text, list).findIndex((it) => it.id === id);
  return index === -1 ? text : removeFromList(text, pathTo(text, list), index);
}

/** The guard of release 0.1 names no revision. */
function revisionOf(guard: string): number {
  return Number(/Harnessmith guard, revision (\d+)/.exec(guard)?.[1] ?? 1);
}

function pathTo(text: string, list: RuleList = 'rules'): string[] {
  return parseSettings(text).type === 'array' ? [] : [list];
}

/** A bare list has no place for another key, so it gets braces around it. */
function withKeys(text: string): string {
  const { type, offset, length } = parseSettings(text);
  if (type !== 'array') return text;
  const [eol, end] = [lineEndAt(text, offset), offset + length];
  return `${text.slice(0, offset)}{${eol}  "rules": ${text.slice(offset, end)}${eol}}${text.slice(end)}`;
}

/** A rule that is enforced stops observing, and never starts again. */
function withRule(file: string, rule: TestedRule, name?: 'observe'): string {
  if (name && parseRules(file).some(({ id }) => id === rule.id)) return file;
  const text = name ? withKeys(file) : withoutRule(file, rule, 'observe');
  const index = parseRules(text, name).findIndex(({ id }) => id === rule.id);
  const list = pathTo(text, name);
  const old = index !== -1 && findNodeAtLocation(parseSettings(text), [...list, index]);
  if (!old) return appendToList(text, list, rule);
  const lineBreak = /\r?\n[ \t]*(?=[^\n]*$)/.exec(text.slice(0, old.offset))?.[0] ?? '\n';
  const json = JSON.stringify(rule, null, 2).replaceAll('\n', lineBreak);
  return text.slice(0, old.offset) + json + text.slice(old.offset + old.length);
}
