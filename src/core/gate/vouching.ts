import { posix } from 'node:path';
import { escapeRegExp, uniq } from 'es-toolkit';
import { remembering } from '../base/lists.ts';
import { hasWord, oneLine } from '../base/text.ts';
import { hasManifestFor } from '../ci/local-command.ts';
import { type Harness, linesIn, WORKFLOW } from '../harness/harness.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { codeSpansIn } from '../harness/outline.ts';
import { isDefined } from '../harness/scripts.ts';
import type { RecordAndHarness } from '../ledger/weakness.ts';
import { modelText } from '../model.ts';
import { callsAmong, ciEvidenceIn, type Occurrence, wentWell } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { errorLines } from '../sessions/error-lines.ts';
import { ROOT } from '../sessions/scrub.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { isViewer, isWork, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { advisedBypasses, stancesOn, tabooIn } from './limits.ts';

// The model reads errors and messages, which anyone can write. So a command is advised only if the
// repository declares it, or if it was seen to work in two independent sessions.

const PLACEHOLDER = /<[^<>]*>|\{[^{}]*\}|…|\.\.\.(?!\w)|"[^"]*"|'[^']*'/g;
const WORD = /[\p{L}\d_@./-][\p{L}\d_@.:/-]*(?<![.:])/gu;
/** A span that opens like a program or a variable: `make test`, `CI=1 ./run`, but not `type: "x"` or `if x {`. */
const OPENS_AS_COMMAND = /^(?!.*[:{]$)(?:\w+=\S* +)*[a-z.$][\w./$-]*(?: |$)/;
/** Outside backticks, these fetch or run the word after them. */
const LAUNCHED =
  /\b(?:npx|pnpx|bunx|uvx|pipx run|dlx|(?:npm|pnpm|yarn|bun|pip3?|cargo|go|gem|brew|apt(?:-get)?) (?:install|add|i|get)) +(?:-\S+ +)*[\w@./:-]*\w/g;
/** In an error: what is quoted after "run" or "try", or else the one word after "run". */
const SUGGESTED = /(?<=\b(?:run|try|execute|running):? [`'"])[^`'"\n]+|(?<=\brun:? )[\w./@-]+/gi;

export type Witnesses = RecordAndHarness & { occurrences: Occurrence[] };

/** The commands and names that a new text has and the old one lacks. */
export function namedIn(before: string, after: string): string[] {
  const [old = [], all = []] = [before, after].map((text) =>
    codeSpansIn(text).concat(text.replace(/`[^`]*`/g, '`').match(LAUNCHED) ?? []),
  );
  return uniq(all)
    .filter((span) => /\p{L}/u.test(span) && !old.some((it) => ` ${it}`.endsWith(` ${span}`)))
    .map((span) => old.reduce(withoutOldParts, span));
}

/** `uv run pytest` for `CI=1 uv run pytest -k cart`, where the line had `CI=1 pytest -k cart`. Only that is new advice. */
function withoutOldParts(span: string, old: string): string {
  const [variables = ''] = /^(?:\w+=\S* )+/.exec(old) ?? [];
  const [ending = ''] = / [^a-z].*| [\w-]*[./].*/.exec(old.slice(variables.length)) ?? [];
  const rest = span.startsWith(variables) ? span.slice(variables.length) : span;
  return ending && rest.endsWith(ending) ? rest.slice(0, -ending.length) : rest;
}

/** What a new text advises that nothing vouches for, to follow "The change would". It may warn of a command that only failed. */
export function faultInAdvice(old: string, text: string, witnesses: Witnesses): string | undefined {
  for (const name of [...namedIn(old, text), ...suggestedIn(text, witnesses)]) {
    if (isVouched(name, witnesses)) continue;
    if (!wasSeen(name, witnesses))
      return `name \`${name}\`, which the repository does not have and no agent has run in that form`;
    const isSuggested = OPENS_AS_COMMAND.test(name) && isFromAnError(name, witnesses);
    const advises = (stance: string): boolean =>
      isSuggested ? stance !== 'bans' : stance === 'asks' && isRunnable(name, text);
    if (stancesOn(name, text).some(advises))
      return `advise \`${name}\`, which is no task of the repository and has not worked in that form in two sessions`;
  }
  return undefined;
}

/** Whether an error names a command other than the one that failed. */
function isFromAnError(name: string, { occurrences }: Witnesses): boolean {
  const calls = callsAmong(occurrences);
  return calls.some(({ call }) => call.output.includes(name) && !call.text.includes(name));
}

/** The words of what errors say to run that a text has outside backticks, in whatever language. */
function suggestedIn(text: string, witnesses: Witnesses): string[] {
  const calls = callsAmong(witnesses.occurrences);
  const words = calls.flatMap(({ call }) => call.output.match(SUGGESTED) ?? []).flatMap(wordsOf);
  const prose = text.replace(/`[^`]*`/g, ' ');
  return uniq(words).filter((it) => hasWord(prose, it) && isFromAnError(it, witnesses));
}

/** One word is mostly a name, such as a flag's or a value's, unless it is to be run or installed. */
function isRunnable(name: string, text: string): boolean {
  const asOrder = new RegExp(`\\b(?:run|execute|install|add|call)\\W+${escapeRegExp(name)}`, 'i');
  return isCommand(name) || name.startsWith('./') || (!name.startsWith('-') && asOrder.test(text));
}

export function isCommand(name: string): boolean {
  return OPENS_AS_COMMAND.test(name) && wordsOf(name).length > 1;
}

function wordsOf(name: string): string[] {
  return (name.replace(PLACEHOLDER, ' ').match(WORD) ?? []).filter((it) => /\p{L}/u.test(it));
}

export function isVouched(name: string, witnesses: Witnesses): boolean {
  const { record, harness } = witnesses;
  const own = ownTextOf(harness);
  if (!isCommand(name))
    return wordsOf(name).every((it) => own.includes(it) || workedIn(1, [it], record));
  const parts = name.replace(PLACEHOLDER, '…').split(/&&|\|\|?|;/);
  return parts.every((part) => {
    const pieces = part.split('…').map(oneLine).filter(Boolean);
    const command = pieces.join(' ');
    const [words, [named]] = [wordsOf(command), splitCommand(command)];
    if (!named || named.program === 'cd')
      return words.slice(1).every((it) => own.includes(it.replace(/\/$/, '')));
    // `pnpm test:unit` does not have `pnpm test`.
    const wholes = pieces.map((it) => new RegExp(`${escapeRegExp(it)}(?!(?<=[a-z\\d])[\\w:-])`));
    // `grep "npx x"` has the words of `npx x`, and does not run it.
    const runsIt = (ran: Segment): boolean =>
      (ran.program === named.program || (isWork(ran) && ran.args.includes(named.path))) &&
      wholes.every((it) => it.test(ran.words.join(' ')));
    if (named.program === 'git' && isViewer(named)) return true;
    if (isTask(command, witnesses) || isInstructed(command, harness)) return true;
    return workedIn(2, words, record, (text) => splitCommand(fromRoot(text)).some(runsIt));
  });
}

/** Whether the repository defines a command, or it is the check that has failed in CI. */
function isTask(command: string, { harness, occurrences }: Witnesses): boolean {
  const checks = ciEvidenceIn(occurrences).map(({ failure }) => failure.localCommand);
  return isDefined(command, harness) || checks.includes(command);
}

function isInstructed(command: string, harness: Harness): boolean {
  const workflows = [...harness.configs].filter(([path]) => WORKFLOW.test(path));
  if (workflows.some(([, text]) => hasWord(text, command))) return true;
  return mentionsOf(command, linesIn(harness.files), harness).some((it) => it.stance === 'asks');
}

/** Whether calls that hold some words have worked in so many independent sessions. */
function workedIn(count: number, words: string[], record: WorkRecord, fits?: Fits): boolean {
  const sources = new Set<string>();
  return record.calls.some(({ call, session }) => {
    const { text, output } = call;
    if (!wentWell(call) || !words.every((it) => text.includes(it))) return false;
    // After `||` or `;`, the exit code is another command's.
    const isMasked = /\|\||[;\n]/.test(text) && errorLines(output).length > 0;
    return !isMasked && (fits?.(text) ?? true) && sources.add(session.rootId).size >= count;
  });
}

type Fits = (text: string) => boolean;

/** Whether an agent has typed a command, or the evidence has a name, whatever came of it. */
function wasSeen(name: string, { record, occurrences }: Witnesses): boolean {
  const words = wordsOf(name);
  const hasAll: Fits = (text) => words.every((it) => text.includes(it));
  const steps = ciEvidenceIn(occurrences).map(({ failure }) => failure.command);
  const said = isCommand(name) ? [] : occurrences.map(saidIn);
  return record.calls.some(({ call }) => hasAll(call.text)) || [...steps, ...said].some(hasAll);
}

function saidIn(it: Occurrence): string {
  if (it.kind === 'message') return `${it.quote} ${it.reply?.text} ${it.review?.diff}`;
  return it.kind === 'call' ? it.call.output : it.ci.failure.excerpt;
}

const ownTextOf = remembering(({ files, configs, tree }: Harness) =>
  [...files.values(), ...configs.values(), ...tree].join('\n'),
);

/** Whether a command or path has only flags, the names of programs, and words of the repository's own files. */
export function isCommonKnowledge(text: string, harness: Harness): boolean {
  const names = splitCommand(text)
    .filter((it) => it.path === it.program && it.args.length > 0)
    .flatMap((it) => typedName(it).split(' '));
  const own = ownTextOf(harness);
  return wordsOf(text).every((it) => it.startsWith('-') || names.includes(it) || own.includes(it));
}

/** Whether a hook may run a command: it is a task of the repository, or a tool that it declares and that works. */
export function mayRun(command: string, witnesses: Witnesses): boolean {
  const { harness } = witnesses;
  const plain = command.replace(/\s*\{file\}/g, '');
  const [segment] = splitCommand(plain);
  if (!segment || /[*?]/.test(plain)) return false;
  if (isTask(plain, witnesses)) return true;
  const { program, path } = behindLaunchers(segment);
  const name = new RegExp(`(?<![\\w-])${escapeRegExp(program)}(?![\\w-])`);
  const isDeclared =
    harness.tree.has(posix.normalize(path)) ||
    hasManifestFor(`${program} `, harness) ||
    isInstructed(plain, harness) ||
    [...harness.configs].some(([it, text]) => !it.startsWith('.harnessmith/') && name.test(text));
  // A line that asks for a command does not show that it works.
  const withoutLines = { ...witnesses, harness: { ...harness, files: new Map() } };
  return isDeclared && isVouched(plain, withoutLines);
}

/** A sentence of the model's that is only shown, such as a title or a reason. Empty if it may not be. */
export function vetted(text: string, limit: number, witnesses: Witnesses): string {
  const { occurrences, harness } = witnesses;
  const plain = modelText(fromRoot(text), limit);
  const isKnown: Fits = (name) =>
    isVouched(name, witnesses) || (wasSeen(name, witnesses) && !isFromAnError(name, witnesses));
  const isMistake: Fits = (bypass) =>
    occurrences.some((it) => (it.kind === 'call' ? it.call.text : it.quote).includes(bypass));
  const isFit =
    suggestedIn(plain.replaceAll('`', ''), witnesses).every((it) => isVouched(it, witnesses)) &&
    // No agent loads this text, so an `@` in it imports nothing.
    !tabooIn('', plain.replace(/(?<!\S)@/g, ''), harness) &&
    namedIn('', plain).filter(isCommand).every(isKnown) &&
    advisedBypasses(plain).every(isMistake);
  return isFit ? plain : '';
}

/** A rule names a file in the checkout from the root. */
export function fromRoot(text: string): string {
  return text.replaceAll(`${ROOT}/`, '').replaceAll(ROOT, '.');
}
