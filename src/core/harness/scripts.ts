import { parse } from 'jsonc-parser';
import { escapeRegExp } from '../base/text.ts';
import type { Harness } from './harness.ts';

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
