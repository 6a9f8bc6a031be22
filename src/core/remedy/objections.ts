import { posix } from 'node:path';
import type { Lesson } from '../causes/agreement.ts';
import { isSameFamily } from '../findings/retries.ts';
import type { Harness } from '../harness/harness.ts';
import { errorKind } from '../sessions/error-lines.ts';
import { type NoChange, tell, wait } from './weakness.ts';

// Agents also get past errors by forcing, by skipping, and by using what only their machine has.

/** A flag or variable that switches a safeguard off: `--force`, `SKIP=lint`, `--update-snapshots`. */
const RISKY =
  /^-(?:[fykdDnuU]|[pW]\S+)(?: |$)|no[-_]|force|accept|approve|allow|insecure|trust|skip|ignore|exclude|unsafe|yes|disable|update|lock|overwrite|hard|legacy|break|delete|prune|reset|admin|prod|auto$|all$|=false/i;
/** These only keep a program from waiting for a person: `--no-pager`, `--watch=false`. */
const UNATTENDED = /watch|pager|colou?r|tty|interactive|daemon|input|edit/i;
/** A flag that makes a check strict, so that leaving it out weakens the check. */
const STRICT = /lock|frozen|check|strict|warn|verify|dry|race|only|sign|^-[DW]/;
const ONE_MACHINE =
  /(?:^|[ =:"'])(?:~|\$HOME|[A-Z]:\\|\/(?!tmp\/|dev\/null))|^py |\.(?:bat|cmd|exe)\b|^(?:sudo|brew|apt\S*|dnf|choco|winget) | (?:-g|--global|--user)\b/;

export function isRiskyFlag(flag: string): boolean {
  return RISKY.test(flag) && !UNATTENDED.test(flag);
}

/** Why what got agents past an error cannot be a rule, if it cannot. */
export function objectionTo(
  { difference, findings }: Lesson,
  harness: Harness,
): NoChange | undefined {
  const { kind, value = '' } = difference;
  const [{ quote, folder = '.' }] = findings;
  if (kind !== 'without' && ONE_MACHINE.test(value))
    return tell(
      'What got past it is on one machine only. Name a set-up that works for everyone.',
      'unworded',
    );
  if (kind === 'command') return objectionToProgram(difference.from, value, folder, harness);
  if (kind === 'with' && /verify|skip|hook/i.test(value))
    return tell(
      `Agents get past it with \`${value}\`, which bypasses a check. Mend what makes it fail.`,
      'unworded',
    );

  const isRefused = errorKind(quote) === 'forbidden' && !value.includes('=');
  const isWeaker = errorKind(quote) !== 'usage' && STRICT.test(value);
  const isUnsafe =
    kind === 'with' ? isRiskyFlag(value) || isRefused : kind === 'without' && isWeaker;
  return isUnsafe
    ? wait('no fix', `Agents get past it ${kind} \`${value}\`, which is not safe to advise.`)
    : undefined;
}

/** With `yarn.lock` in the folder, a missing `yarn` is one machine's trouble. */
function objectionToProgram(
  from: string,
  to: string,
  folder: string,
  harness: Harness,
): NoChange | undefined {
  const [was = '', now = ''] = [from, to].map((it) => it.split(' ')[0]);
  const owners = packageManagersIn(folder, harness);
  const owner = owners.find((it) => it === was || isSameFamily(it, now));
  if (!owner || owners.includes(now) || to.endsWith(` ${from}`)) return undefined;
  return tell(
    `The lock file is \`${owner}\`'s, so a rule for \`${now}\` would be wrong for everyone else. Install \`${owner}\` where agents run.`,
  );
}

/** The programs whose lock files are in a folder, or else in the nearest one above it. */
export function packageManagersIn(folder: string, harness: Harness): string[] {
  const owners = [...harness.tree]
    .filter((path) => path.includes('lock') && posix.dirname(path) === folder)
    .flatMap((path) => /^(\w+)[.-]lock/.exec(posix.basename(path))?.[1]?.toLowerCase() ?? [])
    .map((name) => ({ package: 'npm', pipfile: 'pipenv', gemfile: 'bundle' })[name] ?? name);
  const parent = posix.dirname(folder);
  return owners.length > 0 || parent === folder ? owners : packageManagersIn(parent, harness);
}
