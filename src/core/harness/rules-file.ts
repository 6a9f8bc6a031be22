import { omit } from 'es-toolkit';
import { findNodeAtLocation } from 'jsonc-parser';
import { z } from 'zod';
import { commandsIn } from '../../guard/command.ts';
import type { Act, Rule } from '../../guard/rules.ts';
import { entriesFor, fixersFor, isShellFree, refusalOf } from '../../guard/rules.ts';
import { split } from '../../guard/split.ts';
import { InputError, orInputError } from '../base/input-error.ts';
import { isRecord } from '../base/json.ts';
import type { Harness } from './harness.ts';
import { appendToList, parseSettings, removeFromList } from './json-edit.ts';
import { lineEndAt } from './outline.ts';
import { GUARD_PATH, guardHooks, RULES_PATH, WIRING, withHooks } from './wiring.ts';

/** A command, `edit PATH` or `stop`. In a list of such steps, the last is the one judged. */
export type Example = string | string[];
export type TestedRule = Rule & { examples?: { stops?: Example[]; allows?: Example[] } };

/** A rule whose id is optional. With an id, it replaces the existing rule of that id. */
export type RuleDraft<R = Rule> = R extends Rule ? Omit<R, 'id'> & { id?: string } : never;

const text = z.string().trim().min(1);
// Release 0.1 took a Windows shell with its whole script for one command, so that stays valid.
const WINDOWS_SHELL = /^(?:powershell|pwsh|cmd)\b/i;
const command = text.refine(
  (it) => (WINDOWS_SHELL.test(it) ? split(it) : commandsIn(it)).length === 1,
  'must be one simple command',
);
const globs = z
  .array(text.regex(/^(?!\/|\.\.?\/)/, "must start from the repository's root, as src/** does"))
  .min(1);
const examples = z.array(z.union([text, z.array(text).min(1)])).optional();
const common = {
  id: text,
  say: text.optional(),
  examples: z.strictObject({ stops: examples, allows: examples }).optional(),
};

const KINDS = {
  block: z.strictObject({ ...common, block: command, unless: z.array(text).optional() }),
  protect: z.strictObject({ ...common, protect: globs }),
  require: z.strictObject({
    ...common,
    require: z.array(command).min(1),
    before: command,
    paths: globs.optional(),
  }),
  afterEdit: z.strictObject({
    ...common,
    afterEdit: text.refine(
      isShellFree,
      'must be plain words for no shell, with {file} as a word of its own',
    ),
    paths: globs,
  }),
};

/** The guard reads only `rules`. So do release 0.1's guard and `check`. */
type RuleList = 'rules' | 'observe';

/** One list of `.harnessmith/rules.json`: `{ "rules": […], "observe": […] }`, or `rules` alone. */
export function parseRules(json: string, list: RuleList = 'rules'): TestedRule[] {
  parseSettings(json, { isStrict: true });
  const value: unknown = JSON.parse(json.replace(/^\uFEFF/, ''));
  const file = Array.isArray(value) ? { rules: value } : value;
  if (!isRecord(file) || !Array.isArray(file.rules))
    throw new InputError('It should hold { "rules": [ … ] }, even if that list is empty.');
  const items = file[list] === undefined ? [] : file[list];
  if (!Array.isArray(items)) throw new InputError(`"${list}" should be a list of rules.`);
  const noun = list === 'observe' ? 'Observing rule' : 'Rule';
  const rules = items.map((it, index) => parseRule(it, `${noun} ${index + 1}`));
  const all = list === 'observe' ? [...parseRules(json), ...rules] : rules;
  const twin = all.find(({ id }, index) => all.findIndex((other) => other.id === id) < index);
  if (twin) throw new InputError(`Two rules have the id "${twin.id}".`);
  return rules;
}

export function parseRule(value: unknown, name = 'Rule 1'): TestedRule {
  const schema = Object.entries(KINDS).find(([kind]) => kind in Object(value))?.[1];
  if (!schema) throw new InputError(`${name} needs one of ${Object.keys(KINDS).join(', ')}.`);
  const { data, error } = schema.safeParse(value);
  if (data) return data;
  const { path = [], message } = error.issues[0] ?? {};
  throw new InputError(`${[name, path.join('.'), message].filter(Boolean).join(': ')}.`);
}

/** What decides when a rule speaks. If that is edited, its counts start again. */
export function matcherOf(rule: TestedRule): string {
  return JSON.stringify(omit(rule, ['id', 'say', 'examples']));
}

/** Describes each of a rule's examples that it gets wrong. They come from real sessions. */
export function failedExamples(rule: TestedRule): string[] {
  const { stops = [], allows = [] } = rule.examples ?? {};
  const shown = (example: Example): string => [example].flat().join(', then ');
  return [
    ...stops.filter((it) => !fires(rule, it)).map((it) => `does not stop: ${shown(it)}`),
    ...allows.filter((it) => fires(rule, it)).map((it) => `does not allow: ${shown(it)}`),
  ];
}

export function fires(rule: TestedRule, example: Example): boolean {
  const acts = [example].flat().map(toAct);
  const last = acts.pop();
  if (last?.type === 'edit' && 'afterEdit' in rule) return fixersFor([rule], last.paths).length > 0;
  const log = acts.flatMap((act) => entriesFor([rule], act));
  return Boolean(last && refusalOf([rule], last, () => log));
}

function toAct(step: string): Act {
  if (step === 'stop') return { type: 'stop' };
  return step.startsWith('edit ')
    ? { type: 'edit', paths: [step.slice(5)] }
    : { type: 'command', command: step };
}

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
  // The guard of release 0.1 names no revision.
  const revisionOf = (text: string): number =>
    Number(/Harnessmith guard, revision (\d+)/.exec(text)?.[1] ?? 1);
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
