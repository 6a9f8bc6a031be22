import type { Command } from '../../guard/command.ts';
import { behindPrefix } from '../../guard/runners.ts';
import { behindLaunchers, type Invocation, withoutPlace } from './launchers.ts';
import type { Segment } from './segments.ts';

const words = (list: string): Set<string> => new Set(list.split(' '));

/** They show what exists. Their output is someone's text, and an empty answer is no mistake. */
const VIEWERS = words(
  'cat bat head tail less nl sed awk grep egrep rg ag find fd ls tree wc diff cmp jq yq stat file sort uniq cut tr xxd echo printf pwd ps lsof curl Get-Content Get-ChildItem Select-String Select-Object',
);
const VIEWING_SUBCOMMAND =
  /^(?:git (?:log|diff|show|status|blame|grep|branch|remote|rev-\w+|ls-\w+)|gh \w+ (?:view|list|diff|checks)|gh api|\w+ logs)\b/;
const LISTERS = /^(?:echo|printf|ls|pwd|wc|find|git status|sed -i|(?:grep|rg) -\w*[nlcq])/;
/** They only prepare the shell for the real command. */
const SCAFFOLDING = words('cd pushd popd export set source . sleep true mkdir read');
const PROBES = words('which where type command hash test [');
const PROBING_FLAG = /^(?:--help|--version|-h|--dry-run|help|version)$/;

/** The word after these names what is really run: `npm run lint`. */
const DELEGATING = words('run exec dlx x tool task npx bunx -m');
const CHECK =
  /(?:^|[\s/:_-])(\w*tests?|\w*lint|check|typecheck|build|vet|clippy|tsc|jest|mocha|rspec|rubocop|flake8|\w+Check|mypy|pyright|ruff|verify|e2e|ci|make|mvnw?|gradlew?)(?:$|[\s/:_-])/;
const INSTALLING = /^\S+ (?:install|i|add|ci|get)$/;
const CHECKING_FLAG = /^--(?:check\S*|diff|list-different|verify-no-changes)$/;
const FIXING_NAME =
  /(?:^|[\s:_-])(?:fix|format|\w*fmt|black|isort|spotlessApply|ktlintFormat)(?:$|[\s:_-])/;
const FIXING_FLAG = /^--(?:fix|write|apply|auto-?correct\S*)$/;

export function isViewer(segment: Invocation): boolean {
  return VIEWERS.has(segment.program) || VIEWING_SUBCOMMAND.test(typedName(withoutPlace(segment)));
}

/** It prints the text of files, logs or history, in which anything may look like an error. */
export function showsText(segment: Segment): boolean {
  return !segment.isFilter && isViewer(segment) && !LISTERS.test(segment.words.join(' '));
}

/** It searches the output of the command before it. */
export function isSifting({ isFilter, program }: Segment): boolean {
  return isFilter && /grep|^rg$/.test(program);
}

/** It asks a question, and "no" is an answer. */
export function isProbe({ program, args }: Segment): boolean {
  return PROBES.has(program) || args.some((arg) => PROBING_FLAG.test(arg));
}

/** It does the work of its command line, unlike `cd` before it or `tail` after it. */
export function isWork(segment: Invocation): boolean {
  return !SCAFFOLDING.has(segment.program) && !isViewer(segment);
}

/** All the commands of a command line read, search or list. */
export function onlyLook(commands: Command[]): boolean {
  const looks = (it: Invocation): boolean =>
    PROBES.has(it.program) || (!isWork(it) && !it.args.some((arg) => arg.startsWith('-exec')));
  return commands.length > 0 && commands.every((it) => looks(it) || looks(viewerBehind(it)));
}

/** The viewer that a command starts behind a prefix, or else the command itself. */
export function viewerBehind(command: Command): Command {
  return behindPrefix(command).find(isViewer) ?? command;
}

/** Programs and shells open their complaints with their own name. */
export function isSignedBy(commands: Invocation[], error: string): boolean {
  const signer = /^(?:\S*\/)?([^\s:]+):/.exec(error)?.[1] ?? '';
  if (/^(?:\w*sh|\(eval\)|fatal)$/.test(signer)) return true;
  return commands.some(({ program }) => program === signer);
}

/** It tests, lints or builds, so failing on unfinished work is its job. */
export function isCheck(segment: Segment): boolean {
  // A commit and a push run the repository's git hooks.
  return /^git (?:commit|push)/.test(nameOf(segment)) || isProjectCheck(segment);
}

export function isProjectCheck(segment: Segment): boolean {
  return checkTopic(segment) !== undefined;
}

/** `lint` for both `pnpm --filter web lint` and `./tasks/lint/go`. Nothing if it is no check. */
export function checkTopic(segment: Segment): string | undefined {
  if (['git', 'gh'].includes(segment.program) || !isWork(segment)) return undefined;
  if (INSTALLING.test(nameOf(segment))) return undefined;
  if (segment.args.some((arg) => CHECKING_FLAG.test(arg))) return 'format';
  const names = segment.args.slice(0, 5).filter((arg) => /^[a-z][\w:-]*$/.test(arg));
  const script = segment.path.split('/').slice(-2).join('/');
  return CHECK.exec([...names, script].join(' '))?.[1];
}

/** It rewrites files so that a check passes. */
export function isFixer(segment: Segment): boolean {
  if (!isWork(segment) || isProbe(segment) || segment.program === 'git') return false;
  if (segment.args.some((arg) => FIXING_FLAG.test(arg))) return true;
  if (segment.words.includes('rubocop')) return segment.args.some((arg) => /^-a$/i.test(arg));
  const onlyChecks = segment.args.some((arg) => /check|^--diff$|^-[ld]$/.test(arg));
  return !onlyChecks && FIXING_NAME.test(nameOf(segment));
}

/** What a person would call a command: `pytest` for `uv run pytest -q`, or `npm run lint`. */
export function nameOf(invocation: Invocation): string {
  return typedName(withoutPlace(behindLaunchers(invocation)));
}

/** The same with its launcher: `uv run pytest`. Stored proposals hold such names. */
export function typedName({ path, program, args }: Invocation): string {
  const name = [path === `./${program}` ? path : program];
  for (const arg of args) {
    const isComplete =
      name.length >= (program === 'gh' ? 3 : 2) && !DELEGATING.has(name.at(-1) ?? '');
    if (isComplete || !(DELEGATING.has(arg) || /^(?:@[\w-]+\/)?[a-z][\w:-]{0,29}$/.test(arg)))
      break;
    name.push(arg);
  }
  return name.join(' ');
}
