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

/** Maps CI's install command, which leaves the lock file alone, to the one that updates it. */
const RELOCK: [RegExp, string][] = [
  [/^npm (?:ci|i)/m, 'npm install'],
  [/^pnpm i/m, 'pnpm install'],
  [/^yarn(?: install| --|$)/m, 'yarn install'],
  [/^bun i/m, 'bun install'],
  [/^uv /m, 'uv lock'],
  [/^poetry /m, 'poetry lock'],
  [/^cargo /m, 'cargo check'],
  [/^go /m, 'go mod tidy'],
];

/** The command in a step's script that a developer can run as is. Undefined for an action. */
export function localCommandFor(
  topic: CheckKind,
  script: string,
  excerpt: string,
): string | undefined {
  if (/^[\w.-]+\/[\w./-]+@|^\.\/\.github\//.test(script)) return undefined;
  const relock =
    topic === 'lock' &&
    !ABOUT.lock.test(script) &&
    RELOCK.find(([pattern]) => pattern.test(script));
  if (relock) return relock[1];

  const segments = splitCommand(script).filter((it) => !it.isFilter);
  const work = segments.filter((it) => isWork(it) && it.program !== 'git');
  const textOf = ({ words }: Segment): string => words.join(' ');
  const isAbout = (it: Segment): boolean =>
    ABOUT[topic].test(textOf(it)) && !/^\S+ (?:install|add)\b/.test(textOf(it));
  const checks = work.filter((it) => checkTopic(it) !== undefined || isFixer(it));
  // With several candidates, pick the last one that the log excerpt mentions.
  const named = work.filter(isAbout);
  const chosen =
    named.length === 1
      ? named[0]
      : (named.findLast((it) => excerpt.includes(it.args.at(-1) ?? it.program)) ??
        (checks.length === 1 ? checks[0] : undefined));
  const folder = segments
    .slice(0, chosen ? segments.indexOf(chosen) : 0)
    .find(({ program }) => program === 'cd');
  const command = chosen && textOf(chosen);
  return command && !folder && PLAIN_COMMAND.test(command) ? command : undefined;
}

const MANIFESTS: [RegExp, string][] = [
  [/^(?:npm|npx|pnpm|yarn|bun) /, 'package.json'],
  [/^cargo /, 'Cargo.toml'],
  [/^go /, 'go.mod'],
  [/^(?:uv|poetry) /, 'pyproject.toml'],
  [/^make /, 'Makefile'],
  [/^mvn /, 'pom.xml'],
  [/^\.\/gradlew /, 'gradlew'],
];

/** Whether the root has the manifest of the tool that a command starts. */
export function hasManifestFor(command: string, { tree }: Harness): boolean {
  return MANIFESTS.some(([pattern, manifest]) => pattern.test(command) && tree.has(manifest));
}

/** Whether a command must run in a subfolder. Logs omit `working-directory`, so ask the tree. */
export function needsAFolder(command: string, { tree, configs }: Harness): boolean {
  const manifest = MANIFESTS.find(([pattern]) => pattern.test(command))?.[1];
  if (!manifest || ![...tree].some((path) => path.endsWith(`/${manifest}`))) return false;
  const script = /^(?:npm|pnpm|yarn|bun) run ([\w:.-]+)$/.exec(command)?.[1];
  return script ? !configs.get(manifest)?.includes(`"${script}"`) : !tree.has(manifest);
}
