import { type Command, commandsIn, isLike, patternFor } from './command.ts';
import { hasFlag } from './flags.ts';
import { matchesPath, matchesWord } from './glob.ts';
import { readingsOf, runs, satisfies } from './runners.ts';

/** It opens every reason, so that our own words are never mistaken for a person's. */
export const TAG = '[harnessmith]';

export type Rule = { id: string; say?: string } & (
  | { block: string; unless?: string[] }
  | { protect: string[] }
  | { require: string[]; before: string; paths?: string[] }
  | { afterEdit: string; paths: string[] }
);
type Gate = Extract<Rule, { require: string[] }>;

/** What an agent does. Paths are relative to the repository. */
export type Act =
  | { type: 'command'; command: string; hasFailed?: boolean }
  | { type: 'edit'; paths: string[] }
  | { type: 'stop' };

/** What a session has done that matters to a gate. It holds no command, and so no secret. */
export type Entry = [event: 'edited' | 'ran' | 'failed' | 'refused', rule: string, check?: string];

export type Refusal = { rule: Rule; reason: string; entries: Entry[] };

/** The first rule that refuses an act which is about to happen. `log` is only read for a gate. */
export function refusalOf(rules: Rule[], act: Act, log: () => Entry[]): Refusal | undefined {
  const isWatched = rules.some((rule) => 'block' in rule || 'require' in rule);
  const commands = act.type === 'command' && isWatched ? commandsIn(act.command) : [];
  for (const rule of rules) {
    const missing = 'require' in rule ? missingChecks(rule, act, commands, log) : [];
    const advice = `Run ${missing.map((check) => `\`${check}\``).join(' and ')} first.`;
    if (missing.length > 0)
      return { rule, reason: `${TAG} ${rule.say ?? advice}`, entries: [['refused', rule.id]] };
    const isProtected =
      'protect' in rule && act.type === 'edit' && touches(rule.protect, act.paths);
    const ban = rule.say ?? `The rule "${rule.id}" forbids this.`;
    if (isProtected || commands.some((command) => blocks(rule, command)))
      return { rule, reason: `${TAG} ${ban}`, entries: [] };
  }
  return undefined;
}

/** A ban does not look behind a runner, or a prefix that it names: its advice is often to use one. */
export function blocks(rule: Rule, command: Command): boolean {
  if (!('block' in rule)) return false;
  const isAdvised = rule.say?.match(/[\w-]+(?:\.\w+)*/g)?.includes(command.program);
  const readings = isAdvised ? [command] : readingsOf(rule.block, command);
  const wanted = patternFor(rule.block, readings);
  const has = (found: Command, glob: string): boolean =>
    found.variables.some((word) => matchesWord(glob, word)) ||
    hasFlag(found, glob) ||
    // The `-n` of `nice -n 5 git clean` makes no exception for a rule about git.
    found.wrappers.some((it) => rule.block.split(' ').includes(it.program) && hasFlag(it, glob));
  return readings.some(
    (it) => wanted && isLike(wanted, it) && !rule.unless?.some((glob) => has(it, glob)),
  );
}

/** What to log about an act that has happened. */
export function entriesFor(rules: Rule[], act: Act): Entry[] {
  const gates = rules.filter((rule) => 'require' in rule);
  const commands = act.type === 'command' && gates.length > 0 ? commandsIn(act.command) : [];
  return gates.flatMap((rule): Entry[] => {
    if (act.type === 'edit')
      return touches(rule.paths ?? ['**'], act.paths) ? [['edited', rule.id]] : [];
    return rule.require.flatMap((check): Entry[] => {
      const run = commands.findLast((command) => satisfies(check, command));
      // The exit code is known to be the check's own only if the check came last.
      const hasFailed = act.type === 'command' && act.hasFailed && run === commands.at(-1);
      return run ? [[hasFailed ? 'failed' : 'ran', rule.id, check]] : [];
    });
  });
}

/** The programs to run after an edit, each as its list of arguments. No shell sees them. */
export function fixersFor(rules: Rule[], paths: string[]): string[][] {
  return rules.flatMap((rule) => {
    if (!('afterEdit' in rule) || !isShellFree(rule.afterEdit)) return [];
    const words = rule.afterEdit.trim().split(/\s+/);
    const edited = paths.filter((path) => touches(rule.paths, [path]));
    // `./` keeps a file that is named like a flag from being one.
    const calls = edited.map((path) =>
      words.map((word) => (word === '{file}' ? `./${path}` : word)),
    );
    return words.includes('{file}') ? calls : calls.slice(0, 1);
  });
}

/** Plain words, with `{file}` as a word of its own, and no flag that would make a script of it. */
export function isShellFree(command: string): boolean {
  const rest = command.split(/\s+/).filter((word) => word !== '{file}');
  const runsText =
    /\b(?:\w*sh|cmd|eval|python\d?|node|perl|ruby|npx|exec)\b.* (?:-[a-z]*[ce]|\/c|--call|--eval|-Command) /i;
  return !rest.some((word) => /["'`$;|&<>(){}]/.test(word)) && !runsText.test(`${command} `);
}

/** Whether an act is the moment that a gate guards. */
export function reachesGate({ before }: Gate, act: Act): boolean {
  if (before === 'stop') return act.type === 'stop';
  return act.type === 'command' && commandsIn(act.command).some((command) => runs(before, command));
}

/** A gate speaks once for each change, so that nobody is trapped. */
function missingChecks(gate: Gate, act: Act, commands: Command[], log: () => Entry[]): string[] {
  const at = commands.findIndex((command) => runs(gate.before, command));
  if (gate.before === 'stop' ? act.type !== 'stop' : at === -1) return [];
  const entries = log().filter(([, rule]) => rule === gate.id);
  const lastEdit = entries.findLastIndex(([event]) => event === 'edited');
  const since = entries.slice(lastEdit);
  if (lastEdit === -1 || since.some(([event]) => event === 'refused')) return [];

  const chain = commands.slice(0, Math.max(at, 0)).filter((it) => it.chain === commands[at]?.chain);
  const hasRun = (check: string): boolean =>
    chain.some((command) => satisfies(check, command)) ||
    since.findLast((entry) => entry[2] === check)?.[0] === 'ran';
  return gate.require.filter((check) => !hasRun(check));
}

function touches(globs: string[], paths: string[]): boolean {
  const inside = paths.filter((path) => !/^(?:\.\.\/|[/~]|[a-z]:)/i.test(path));
  return inside.some((path) => globs.some((glob) => matchesPath(glob, path)));
}
