import { posix } from 'node:path';
import { programAt } from '../../guard/command.ts';
import { unique, without } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import type { Call } from '../sessions/session.ts';
import type { Step } from '../sessions/steps.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { checkTopic, isProbe, isViewer, isWork, nameOf } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import type { Failure } from './failures.ts';
import type { Difference } from './finding.ts';
import { pathFrom } from './paths.ts';
import { isEdit, type Retry } from './retries.ts';

// With more changes than this, a call is a new attempt, and no one change explains why it worked.
const MOST_CHANGES = 3;
// Teamwork, tidying up and looking around prepare nothing: `git pull`, `kill 123`, `tool status`
const NO_PREPARATION =
  /^(?:git (?!submodule|lfs)|(?:gh|hg|jj|svn) |p?kill|killall|rm |mv |touch )| (?:status|list|ls|show|info|ps|logs|inspect)\b/;

/** These change how a check runs, and not what it checks: `--watch=false`, `--runInBand`, `CI=1`. */
const MANNER =
  /watch|^--run$|^CI=|tty|interactive|daemon|band|thread|parallel|serial|workers|headless/i;
const NEW_BRANCH = /^git (?:checkout -b|switch -c)(?= )/;

/** What differs between a command that failed and the retry that got past its error. */
export function differencesIn(failure: Failure, retry: Retry): Difference[] {
  const { before, after, step, between } = retry;
  const [start, rest] = commandChange(before, after);
  const typed = [...start, ...wordChanges(rest, failure)];
  // An edit is the likelier cure, unless the error was about what the agent typed.
  const isAboutTheCall =
    failure.kind === 'usage' ||
    typed.some((it) => it.kind === 'without' && isNamed(it.value, failure));
  if (between.some(isEdit) && (failure.isReport || !isAboutTheCall)) return [];

  if (isOutsideSandbox(step.call) && !isOutsideSandbox(failure.call)) return [{ kind: 'sandbox' }];
  const branching = between
    .flatMap(({ segments }) => segments)
    .map(({ words }) => NEW_BRANCH.exec(words.join(' '))?.[0])
    .find(Boolean);
  if (branching && /^git (?:push|commit)$/.test(nameOf(before)))
    return [{ kind: 'step', value: `${branching} <branch>` }];
  // A search that names a folder too many has still searched the others.
  if (failure.kind === 'missing' && isViewer(before) && !nameOf(before).includes(' '))
    typed.length = 0;
  // During an outage agents try anything, and what they tried last is no cure.
  if (failure.kind === 'network' && typed.some(({ value }) => !/^\w+=/.test(value ?? '')))
    return [];
  const isRequoted = plainWords(before).some((word, index) => {
    const other = after.words[plainWords(after).indexOf(word)];
    return other !== undefined && other !== before.words[index] && failure.error.includes(word);
  });
  if (isRequoted) return [{ kind: 'quoting' }];
  const folder = folderOf(step, after);
  if (folder !== folderOf(failure, before) && !failure.isReport)
    return [...typed, { kind: 'folder', value: folder }];
  if (typed.length > 0 || before.words.join() !== after.words.join() || between.some(isEdit))
    return typed;
  if (failure.error.includes('&&') && !step.call.command?.includes('&&'))
    return [{ kind: 'separator' }];
  return stepsBefore(retry, failure);
}

/** The same for a tool other than the shell, whose arguments are written as `name: value`. */
export function argumentChanges({ call }: Failure, { call: retried }: Step): Difference[] {
  const isNamed = (text: string): boolean => hasWord(call.output ?? '', text);
  // Only what the error itself names is safe to advise. Another value may be `production`.
  const only = (kind: 'with' | 'without', own: Call, other: Call): Difference[] =>
    Object.entries(own.args).flatMap(([name, value]) => {
      if (other.args[name] !== value && isNamed(value)) return { kind, value: `${name}: ${value}` };
      return !(name in other.args) && isNamed(name) ? { kind, value: name } : [];
    });
  return [...only('with', retried, call), ...only('without', call, retried)];
}

/** Where a segment ran, relative to the repository. */
export function folderOf(
  { call, segments }: { call: { cwd?: string }; segments: Segment[] },
  segment: Segment,
): string {
  const moves = segments
    .slice(0, segments.indexOf(segment))
    .filter(({ program }) => program === 'cd');
  return moves.reduce(
    (folder, { args: [target = '~'] }) => pathFrom(folder, target),
    call.cwd ?? '.',
  );
}

type Words = [before: string[], after: string[]];

/** How the start of the command changed, and the words of each side that follow that start. */
function commandChange(before: Segment, after: Segment): [Difference[], Words] {
  const [a, b] = [before, after].map(({ path, args }) => [path, ...args]) as Words;
  const rest = (i: number, j: number): Words => [
    [...variablesOf(before), ...a.slice(i)],
    [...variablesOf(after), ...b.slice(j)],
  ];
  const [nameEnd, newNameEnd] = [nameEndOf(before), nameEndOf(after)];
  const fork = a.findIndex((word, index) => word !== b[index]);
  const isAtFlag = [a, b].some((words) => words[fork]?.startsWith('-'));
  if (fork === -1 || fork >= nameEnd || (fork > 0 && isAtFlag)) return [[], rest(0, 0)];

  // The two commands meet again at the first word that they share.
  const anchor = a.slice(fork).find((word) => b.slice(fork, newNameEnd + 8).includes(word));
  let [i, j] = anchor ? [a.indexOf(anchor, fork), b.lastIndexOf(anchor)] : [nameEnd, newNameEnd];
  const isProgram = [before, after].some((it) => behindLaunchers(it).path === anchor);
  if (anchor && (isProgram || i === fork || j === fork)) [i, j] = [i + 1, j + 1];
  else i = Math.min(i, nameEnd);
  const change = { from: a.slice(0, i).join(' '), value: b.slice(0, j).join(' ') };
  return [[{ kind: 'command', ...change }], rest(i, j)];
}

/** How many words, from the program on, it takes to name a command. */
function nameEndOf(segment: Segment): number {
  const last = nameOf(segment).split(' ').at(-1) ?? '';
  return segment.args.findIndex((arg) => programAt(arg) === programAt(last)) + 2;
}

function wordChanges([before, after]: Words, failure: Failure): Difference[] {
  const [was, now] = [before.flatMap(partsOf), after.flatMap(partsOf)];
  const [removed, added] = [unitsOf(was, now), unitsOf(now, was)];

  const refused = removed.flatMap((unit) => {
    const word = unit.startsWith('-') ? (unit.split(/[ =]/)[0] ?? unit) : unit;
    // An error may name a path by its folder.
    return [word, posix.dirname(word)].find((it) => it !== '.' && isNamed(it, failure)) ?? [];
  });
  const operandsIn = (words: string[]): number => words.filter((it) => !isOption(it)).length;
  const isOneTooMany =
    failure.kind === 'usage' &&
    refused.some((it) => !isOption(it)) &&
    operandsIn(after) < operandsIn(before) &&
    before.includes(refused[0] ?? '');
  if (isOneTooMany && /unexpected|too many|extra/i.test(failure.error))
    return [{ kind: 'one operand' }];

  // A red check that passes with `-short` or `REGEN=1` has only checked less. `TZ=UTC` is a setting.
  const isHarmless = (it: string): boolean =>
    MANNER.test(it) || /^\w+=(?!(?:1|true|yes|always|all)$)/i.test(it);
  if (failure.isReport && (removed.length > 0 || !added.every(isHarmless))) return [];
  const isClose = removed.length + added.length <= MOST_CHANGES;
  const gone =
    refused.length > 0
      ? refused
      : isClose
        ? removed.filter(isOption).map((it) => it.replace(/(?<=^-\S+)[ =].*/, ''))
        : [];
  // A new operand counts where it replaces a refused one, or is all that changed. A scratch file never does.
  const come = added
    .filter((unit) => isOption(unit) || refused.length > 0 || removed.length === 0)
    .filter((unit) => !/(?:^| )\/tmp\//.test(unit));
  return [
    ...gone.map((value) => ({ kind: 'without' as const, value })),
    ...(isClose ? come : []).map((value) => ({ kind: 'with' as const, value })),
  ];
}

/** The words that the other side lacks. A flag and the value after it are one: `-C web`. */
function unitsOf(words: string[], others: string[]): string[] {
  const isNew = (index: number): boolean => index in words && !others.includes(words[index] ?? '');
  const takesValue = (index: number): boolean =>
    isNew(index) &&
    /^--?\w[^=]*$/.test(words[index] ?? '') &&
    isNew(index + 1) &&
    !words[index + 1]?.startsWith('-');
  return words.flatMap((word, index) => {
    if (!isNew(index) || takesValue(index - 1) || word === '--') return [];
    return takesValue(index) ? `${word} ${words[index + 1]}` : word || "''";
  });
}

/** A flag or a variable, as against an operand. */
export function isOption(word: string): boolean {
  return /^-|^\w+=/.test(word);
}

/** A list of fields or a range of revisions is several words: `title,body`, `main...HEAD`. */
export function partsOf(word: string): string[] {
  return /^\w[\w,./-]*$/.test(word)
    ? word.split(/,|(?<=\w)\.{2,3}(?=\w|$)/).filter(Boolean)
    : [word];
}

/** Whether the error, or one of the two lines after it, holds a word that the agent typed. */
function isNamed(word: string, { call, error, isReport }: Failure): boolean {
  const [, ...next] = call.output?.split(error)[1]?.split('\n', 3) ?? [];
  const lines = [error, ...next.filter((it) => !/^\W*(?:usage|hint|tip)|^$/i.test(it))];
  return !isReport && lines.some((line) => hasWord(line, word));
}

/** The same command worked the second time. These ran in between, or else nothing did. */
function stepsBefore({ step, between, after }: Retry, failure: Failure): Difference[] {
  const ran = [
    ...between.flatMap(({ segments, hasFailed }) => (hasFailed ? [] : segments)),
    ...step.segments.slice(0, step.segments.indexOf(after)),
  ];
  const tried = failure.segments.map(({ words }) => words.join(' '));
  const commands = unique(ran.filter(changesSomething).map(({ words }) => words.join(' ')));
  const steps = without(commands, tried).filter((it) => !NO_PREPARATION.test(it));
  if (steps.length > 0 && !isViewer(after))
    return steps.length > MOST_CHANGES ? [] : steps.map((value) => ({ kind: 'step', value }));
  const isUndisturbed =
    without(commands, tried).length === 0 && between.every(({ call }) => call.kind !== 'other');
  const isSame = step.call.command === failure.call.command && step.call.cwd === failure.call.cwd;
  return isUndisturbed && isSame && !step.hasFailed ? [{ kind: 'rerun' }] : [];
}

function changesSomething(segment: Segment): boolean {
  if (/^(?:source|\.|export|unset|mkdir)$/.test(segment.program)) return true;
  const isOnlyACheck = !/^(?:build|make|ci|mvnw?|gradlew?)$/.test(checkTopic(segment) ?? 'build');
  const prepares = /prepare|setup|migrate|seed/.test(nameOf(segment));
  return isWork(segment) && !segment.isFilter && !isProbe(segment) && (prepares || !isOnlyACheck);
}

function variablesOf({ words, args }: Segment): string[] {
  return words.slice(0, words.length - args.length - 1);
}

function plainWords(segment: Segment): string[] {
  return [...variablesOf(segment), segment.path, ...segment.args];
}

/** Codex and Claude Code each have an argument that asks a person to lift the sandbox for one call. */
function isOutsideSandbox({ args }: Call): boolean {
  return Object.entries(args).some(
    ([name, value]) =>
      /sandbox|escalated/i.test(name) && /^(?:true|require_escalated)$/.test(value),
  );
}
