import { parse } from 'jsonc-parser';
import { commandsIn, matchesCommand } from '../../guard/command.ts';
import { escapeRegExp } from '../base/text.ts';
import type { Step } from '../sessions/steps.ts';
import type { Harness } from './harness.ts';

/** Whether a rule may run or require a command: the repository defines it, or a session ran it well. */
export function isKnownCommand(command: string, harness: Harness, steps: Step[]): boolean {
  const pattern = command.replace(/\s*\{file\}/g, '');
  if (/[*?]/.test(pattern)) return false;
  const program = commandsIn(pattern)[0]?.program ?? '';
  const ranWell = ({ call, hasFailed }: Step): boolean =>
    call.outcome === 'ok' &&
    !hasFailed &&
    // This spares parsing the commands that cannot match.
    Boolean(call.command?.includes(program)) &&
    commandsIn(call.command ?? '').some((it) => matchesCommand(pattern, it));
  return isDefined(pattern, harness) || steps.some(ranWell);
}

/** Whether the repository has this script, target or task. */
export function isDefined(command: string, { configs }: Harness): boolean {
  const [, runner = '', name = ''] = /^(\S+)(?: run)? ([\w:.-]+)(?: --)?$/.exec(command) ?? [];
  const has = (paths: string[], line: string): boolean =>
    paths.some((path) =>
      new RegExp(line.replace('NAME', escapeRegExp(name)), 'm').test(configs.get(path) ?? ''),
    );
  if (runner === 'make') return has(['Makefile'], '^NAME\\s*:(?!=)');
  if (runner === 'just') return has(['justfile', 'Justfile'], '^@?NAME\\b[^\\n]*:(?!=)');
  if (runner === 'mise') return has(['mise.toml', '.mise.toml'], '^\\[tasks\\."?NAME"?\\]');
  const { scripts } = Object(parse(configs.get('package.json') ?? '')) as { scripts?: unknown };
  return /^(?:npm|pnpm|yarn|bun)$/.test(runner) && Object.hasOwn(Object(scripts), name);
}
