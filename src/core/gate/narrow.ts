import { uniq } from 'es-toolkit';
import { commandsIn } from '../../guard/command.ts';
import { blocks, type Rule } from '../../guard/rules.ts';
import { commonest } from '../base/lists.ts';
import type { Hit } from './backtest.ts';

const MOST_EXCEPTIONS = 3;
/** A flag that may switch a safeguard off is never offered as an exception. */
const RISKY = /^-[fyn]$|force|verify|skip|ignore|insecure|unsafe|disable|hard|admin/i;

/** A `block` rule with the flags that only its good calls have as exceptions. Nothing if none do. */
export function narrowed<R extends Rule>(rule: R, hits: Hit[]): R | undefined {
  if (!('block' in rule)) return undefined;
  const flagsOf = ({ act }: Hit): string[] =>
    commandsIn(act.type === 'command' ? act.command : '')
      .filter((command) => blocks(rule, command))
      .flatMap(({ args }) =>
        args.filter((arg) => /^--?[a-z]/i.test(arg)).map((flag) => flag.replace(/=.*/s, '=*')),
      );
  const isUsable = (flag: string): boolean => !ofMistakes.has(flag) && !RISKY.test(flag);
  const ofMistakes = new Set(hits.filter(({ isMistake }) => isMistake).flatMap(flagsOf));
  let good = hits
    .filter(({ isMistake }) => !isMistake)
    .map((hit) => uniq(flagsOf(hit)).filter(isUsable));

  const unless = [...(rule.unless ?? [])];
  for (let count = 0; good.length > 0; count++) {
    const flag = commonest(good.flat());
    if (!flag || count === MOST_EXCEPTIONS) return undefined;
    unless.push(flag);
    good = good.filter((flags) => !flags.includes(flag));
  }
  return { ...rule, unless };
}
