import type { Harness } from '../harness/harness.ts';
import { checkTopic, isFixer, isWork } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import type { CheckKind } from './clues.ts';

const PLAIN_COMMAND = /^[\w ./:=@,*"'-]{2,100}$/;
const FORMATTER = /prettier|fmt|format|black|spotless|isort/i;
const LINTER = /lint|clippy|ruff(?! format)|flake8|vet|rubocop|pre-commit/;
const ABOUT: Record<CheckKind, RegExp> = {
  format: FORMATTER,
  // `check` alone suggests a linter, but not in a formatter's command such as `black --check`.
  lint: new RegExp(`${LINTER.source}|^(?!.*(?:${FORMATTER.source})).*check`, 'i'),
  types: /tsc|mypy|pyright|type/i,
  lock: /\btidy\b/,
  generated: /gen(?:erate)?\b/,
};

/**
 * For each build tool, the file that it needs at the root. For a package manager, also how CI
 * installs, which leaves the lock file alone, and the command that updates it.
 */
const TOOLS: [start: RegExp, manifest: string, install?: RegExp, relock?: string][] = [
  [/^np[mx] /, 'package.json', /^npm (?:ci|i)/m, 'npm install'],
  [/^pnpm /, 'package.json', /^pnpm i/m, 'pnpm install'],
  [/^yarn /, 'package.json', /^yarn(?: install| --|$)/m, 'yarn install'],
  [/^bun /, 'package.json', /^bun i/m, 'bun install'],
  [/^uv /, 'pyproject.toml', /^uv /m, 'uv lock'],
  [/^poetry /, 'pyproject.toml', /^poetry /m, 'poetry lock'],
  [/^cargo /, 'Cargo.toml', /^cargo /m, 'cargo check'],
  [/^go /, 'go.mod', /^go /m, 'go mod tidy'],
  [/^make /, 'Makefile'],
  [/^mvn /, 'pom.xml'],
  [/^\.\/gradlew /, 'gradlew'],
];

/** The command in a step's script that a developer can run as is. Undefined for an action. */
export function localCommandFor(topic: CheckKind, script: string, log: string): string | undefined {
  if (/^[\w.-]+\/[\w./-]+@|^\.\/\.github\//.test(script)) return undefined;
  const relock = TOOLS.find(([, , install]) => install?.test(script))?.[3];
  if (topic === 'lock' && relock && !ABOUT.lock.test(script)) return relock;

  const segments = splitCommand(script).filter((it) => !it.isFilter);
  const work = segments.filter((it) => isWork(it) && it.program !== 'git');
  const textOf = ({ words }: Segment): string => words.join(' ');
  const isAbout = (it: Segment): boolean =>
    ABOUT[topic].test(textOf(it)) && !/^\S+ (?:install|add)\b/.test(textOf(it));
  const checks = work.filter((it) => checkTopic(it) !== undefined || isFixer(it));
  // With several candidates, pick the last one that the log excerpt mentions.
  const named = work.filter(isAbout);
  const mentioned = named.findLast((it) => log.includes(it.args.at(-1) ?? it.program));
  const only = (all: Segment[]): Segment | undefined => (all.length === 1 ? all[0] : undefined);
  const chosen = only(named) ?? mentioned ?? only(checks);
  if (!chosen) return undefined;
  const isElsewhere = segments.slice(0, segments.indexOf(chosen)).some((it) => it.program === 'cd');
  return !isElsewhere && PLAIN_COMMAND.test(textOf(chosen)) ? textOf(chosen) : undefined;
}

/** Whether the root has the manifest of the tool that a command starts. */
export function hasManifestFor(command: string, { tree }: Harness): boolean {
  return TOOLS.some(([pattern, manifest]) => pattern.test(command) && tree.has(manifest));
}

/** Whether a command must run in a subfolder. Logs omit `working-directory`, so ask the tree. */
export function needsAFolder(command: string, { tree, configs }: Harness): boolean {
  const manifest = TOOLS.find(([pattern]) => pattern.test(command))?.[1];
  if (!manifest || ![...tree].some((path) => path.endsWith(`/${manifest}`))) return false;
  const script = /^(?:npm|pnpm|yarn|bun) run ([\w:.-]+)$/.exec(command)?.[1];
  return script ? !configs.get(manifest)?.includes(`"${script}"`) : !tree.has(manifest);
}
