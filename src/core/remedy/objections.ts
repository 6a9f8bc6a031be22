import { posix } from 'node:path';
import { commonestCommand, type Lesson } from '../causes/agreement.ts';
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

/** A step that overrides a safeguard, or that changes the machine's settings or its target. */
const RISKY_STEP =
  /force|accept|approve|unlock|reset|prune| delete|baseline|snapshot|prod|context|\bconfig (?:set|-)|\blogin\b/i;
/** A variable's value that is the same for everyone, and no secret: `1`, `test`, `UTC`, `--flag`, `./src`. */
const PLAIN_VALUE =
  /^["']?(?:\d{1,5}|[a-z]{1,12}|[A-Z]{1,4}|[-.$/][\w./=:$ -]*|\w+\.UTF-?8|)["']?$/;
const PERSONAL_NAME = /PROFILE|USER|ACCOUNT|CONTEXT|PROJECT|TENANT|PW|PASS|KEY|TOKEN|SECRET/;

export function isRiskyFlag(flag: string): boolean {
  return RISKY.test(flag) && !UNATTENDED.test(flag);
}

/** Why what got agents past an error cannot be a rule, if it cannot. */
export function objectionTo(
  { difference, findings }: Lesson,
  harness: Harness,
): (NoChange & { title?: string }) | undefined {
  const { kind, value = '' } = difference;
  const [{ quote, folder = '.' }] = findings;
  if (kind !== 'without' && ONE_MACHINE.test(value))
    return tell(
      'What got past it is on one machine only. Name a set-up that works for everyone.',
      'unworded',
    );
  const variable = kind === 'without' ? undefined : privateVariableIn(value, harness);
  if (variable)
    return {
      title: `\`${commonestCommand(findings)}\` fails unless \`${variable}\` is set`,
      ...tell(
        'Its value may be secret or personal, so say where agents are to get it.',
        'unworded',
      ),
    };
  if (kind === 'step' && RISKY_STEP.test(value))
    return wait(
      'no fix',
      `Agents get past it by running \`${value}\`, which is not safe to advise.`,
    );
  if (
    kind === 'command' &&
    harness.tree.has(posix.normalize(difference.from.split(' ')[0] ?? '')) &&
    !value.includes(posix.basename(difference.from)) &&
    errorKind(quote) === 'forbidden'
  )
    return tell(`The repository brings \`${difference.from}\`, so make that executable.`);
  if (kind === 'command') return objectionToProgram(difference.from, value, folder, harness);
  if (kind === 'with' && /verify|skip|hook/i.test(value))
    return tell(
      `Agents get past it with \`${value}\`, which bypasses a check. Mend what makes it fail.`,
      'unworded',
    );

  const isRefused = errorKind(quote) === 'forbidden' && !value.includes('=');
  // Before a file of the repository, `-f` is no force.
  const namesFile = /^-\w /.test(value) && harness.tree.has(value.slice(3));
  const isWeaker = errorKind(quote) !== 'usage' && STRICT.test(value);
  const isUnsafe =
    kind === 'with'
      ? (isRiskyFlag(value) && !namesFile) || isRefused
      : kind === 'without' && isWeaker;
  return isUnsafe
    ? wait('no fix', `Agents get past it ${kind} \`${value}\`, which is not safe to advise.`)
    : undefined;
}

function privateVariableIn(text: string, { files, tree }: Harness): string | undefined {
  const isShared = (name: string, value: string): boolean =>
    (!PERSONAL_NAME.test(name) &&
      (PLAIN_VALUE.test(value) || [...tree].some((it) => it.startsWith(value)))) ||
    [...files.values()].some((it) => it.includes(`${name}=${value}`));
  const assignments = [...text.matchAll(/(?<![\w-])([A-Z]\w*)=("[^"]*"|\S*)/g)];
  return assignments.find(([, name = '', value = '']) => !isShared(name, value))?.[1];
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
