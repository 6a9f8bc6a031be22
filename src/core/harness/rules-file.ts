import { omit } from 'es-toolkit';
import { z } from 'zod';
import { commandsIn } from '../../guard/command.ts';
import type { Act, Rule } from '../../guard/rules.ts';
import { entriesFor, fixersFor, isShellFree, refusalOf } from '../../guard/rules.ts';
import { split } from '../../guard/split.ts';
import { InputError } from '../base/input-error.ts';
import { isRecord } from '../base/json.ts';
import { parseSettings } from './json-edit.ts';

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
export type RuleList = 'rules' | 'observe';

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
