import { posix } from 'node:path';
import { uniq } from 'es-toolkit';
import { remembering } from '../base/lists.ts';
import { escapeRegExp, hasWord, oneLine } from '../base/text.ts';
import { hasManifestFor } from '../ci/local-command.ts';
import { type Harness, WORKFLOW } from '../harness/harness.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import { isDefined } from '../harness/scripts.ts';
import { modelText } from '../model.ts';
import {
  type CallOccurrence,
  callsAmong,
  ciEvidenceIn,
  countSources,
  type Deed,
  type Occurrence,
  wentWell,
} from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { errorLines } from '../sessions/error-lines.ts';
import { ROOT } from '../sessions/scrub.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { isViewer, isWork, typedName } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { advisedBypasses, stancesOn, tabooIn } from './limits.ts';
import { Refusal } from './refusal.ts';

// The model reads errors and messages, which anyone can write. So a command is advised only if the
// repository declares it, or if it was seen to work in independent sessions.

const SESSIONS_TO_VOUCH = 2;
const PLACEHOLDER = /<[^<>]*>|\{[^{}]*\}|…|\.\.\.(?!\w)|"[^"]*"|'[^']*'/g;
/** A span that opens like a program or a variable: `make test`, `CI=1 ./run`, but not `type: "x"` or `if x {`. */
const OPENS_AS_COMMAND = /^(?!.*[:{]$)(?:\w+=\S* +)*[a-z.$][\w./$-]*(?: |$)/;
/** Outside backticks, these fetch or run the word after them. */
const LAUNCHED =
  /\b(?:npx|pnpx|bunx|uvx|pipx run|dlx|(?:npm|pnpm|yarn|bun|pip3?|cargo|go|gem|brew|apt(?:-get)?) (?:install|add|i|get)) +(?:-\S+ +)*[\w@./:-]*\w/g;

/** In an error: what is quoted after "run" or "try", or else the one word after "run". */
const SUGGESTED = /(?<=\b(?:run|try|execute|running):? [`'"])[^`'"\n]+|(?<=\brun:? )[\w./@-]+/gi;

export type Witnesses = { record: WorkRecord; harness: Harness; occurrences: Occurrence[] };

/** The commands and names that a new text has and the old one lacks. */
export function namedIn(before: string, after: string): string[] {
  const spansOf = (text: string): string[] => [
    ...codeSpansIn(text),
    ...(text.replace(/`[^`]*`/g, '`').match(LAUNCHED) ?? []),
  ];
  const old = spansOf(before);
  const fresh = uniq(spansOf(after)).filter(
    (span) => /\p{L}/u.test(span) && !old.some((it) => ` ${it}`.endsWith(` ${span}`)),
  );
  return fresh.map((span) => old.reduce(withoutOldParts, span));
}

/** `uv run pytest` for `CI=1 uv run pytest -k cart`, where the line had `CI=1 pytest -k cart`. Only that is new advice. */
function withoutOldParts(span: string, old: string): string {
  const [variables = ''] = /^(?:\w+=\S* )+/.exec(old) ?? [];
  const [ending = ''] = / [^a-z].*| [\w-]*[./].*/.exec(old.slice(variables.length)) ?? [];
  const rest = span.startsWith(variables) ? span.slice(variables.length) : span;
  return ending && rest.endsWith(ending) ? rest.slice(0, -ending.length) : rest;
}

/** Throws if a text advises what nothing vouches for. It may warn of a command that was only seen to fail. */
export function checkVouched(text: string, names: string[], witnesses: Witnesses): void {
  for (const name of [...names, ...suggestedIn(text, witnesses)].filter(
    (it) => !isVouched(it, witnesses),
  )) {
    if (!wasSeen(name, witnesses))
      throw new Refusal(
        `name \`${name}\`, which the repository does not have and no agent has run in that form`,
      );
    const stances = stancesOn(name, text);
    const isSuggested = OPENS_AS_COMMAND.test(name) && isFromAnError(name, witnesses);
    if (
      isSuggested
        ? stances.some((it) => it !== 'bans')
        : stances.includes('asks') && isRunnable(name, text)
    )
      throw new Refusal(
        `advise \`${name}\`, which is no task of the repository and has not worked in that form in two sessions`,
      );
  }
}

/** Whether an error names a command other than the one that failed. */
function isFromAnError(name: string, { occurrences }: Witnesses): boolean {
  return callsAmong(occurrences).some(
    ({ call }) => call.output.includes(name) && !call.text.includes(name),
  );
}

/** The words of what errors say to run that a text has outside backticks, in whatever language. */
function suggestedIn(text: string, witnesses: Witnesses): string[] {
  const commands = callsAmong(witnesses.occurrences).flatMap(
    ({ call }) => call.output.match(SUGGESTED) ?? [],
  );
  const prose = text.replace(/`[^`]*`/g, ' ');
  return uniq(commands.flatMap(wordsOf)).filter(
    (it) => hasWord(prose, it) && isFromAnError(it, witnesses),
  );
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
  return (
    name
      .replace(PLACEHOLDER, ' ')
      .match(/[\p{L}\d_@./-][\p{L}\d_@.:/-]*(?<![.:])/gu)
      ?.filter((it) => /\p{L}/u.test(it)) ?? []
  );
}

export function isVouched(name: string, witnesses: Witnesses): boolean {
  const { record, harness, occurrences } = witnesses;
  const own = ownTextOf(harness);
  if (!isCommand(name))
    return wordsOf(name).every(
      (word) => own.includes(word) || workedWith([word], record).length > 0,
    );
  const isRunByCi = (command: string): boolean =>
    ciEvidenceIn(occurrences).some(({ failure }) => failure.localCommand === command);
  const parts = name
    .replace(PLACEHOLDER, '…')
    .split(/&&|\|\|?|;/)
    .map(oneLine);
  return parts.every((whole) => {
    const pieces = whole.split('…').map(oneLine).filter(Boolean);
    const part = pieces.join(' ');
    const [words, [segment]] = [wordsOf(part), splitCommand(part)];
    if (!segment || segment.program === 'cd')
      return words.slice(1).every((it) => own.includes(it.replace(/\/$/, '')));
    const hasRun = ({ call }: CallOccurrence): boolean =>
      splitCommand(fromRoot(call.text)).some(
        (it) =>
          startsAlike(it, segment) && pieces.every((piece) => hasWhole(it.words.join(' '), piece)),
      );
    return (
      (segment.program === 'git' && isViewer(segment)) ||
      isDefined(part, harness) ||
      isRunByCi(part) ||
      isInstructed(part, harness) ||
      countSources(workedWith(words, record).filter(hasRun)) >= SESSIONS_TO_VOUCH
    );
  });
}

/** `pnpm test:unit` does not have `pnpm test`. */
function hasWhole(command: string, piece: string): boolean {
  return new RegExp(`${escapeRegExp(piece)}(?!(?<=[a-z\\d])[\\w:-])`).test(command);
}

/** `grep "npx x"` has the words of `npx x`, and does not run it. */
function startsAlike(ran: Segment, named: Segment): boolean {
  return ran.program === named.program || (isWork(ran) && ran.args.includes(named.path));
}

function isInstructed(command: string, harness: Harness): boolean {
  const isRunByCi = [...harness.configs].some(
    ([path, text]) => WORKFLOW.test(path) && hasWord(text, command),
  );
  const mentions = mentionsOf(command, linesIn(harness.files), harness);
  return isRunByCi || mentions.some(({ stance }) => stance === 'asks');
}

function workedWith(words: string[], { calls }: WorkRecord): CallOccurrence[] {
  // After `||` or `;`, the exit code is another command's.
  const isMasked = ({ text, output }: Deed): boolean =>
    /\|\||[;\n]/.test(text) && errorLines(output).length > 0;
  return calls.filter(
    ({ call }) => wentWell(call) && words.every((it) => call.text.includes(it)) && !isMasked(call),
  );
}

/** Whether an agent has typed a command, or the evidence has a name, whatever came of it. */
function wasSeen(name: string, { record, occurrences }: Witnesses): boolean {
  const words = wordsOf(name);
  const hasAll = (text: string): boolean => words.every((it) => text.includes(it));
  if (record.calls.some(({ call }) => hasAll(call.text))) return true;
  const said = (it: Occurrence): string =>
    it.kind === 'call'
      ? it.call.output
      : it.kind === 'ci'
        ? it.ci.failure.excerpt
        : `${it.quote} ${it.reply?.text} ${it.review?.diff}`;
  const isStep = ciEvidenceIn(occurrences).some(({ failure }) => hasAll(failure.command));
  return isStep || (!isCommand(name) && occurrences.some((it) => hasAll(said(it))));
}

const ownTextOf = remembering(
  ({ files, configs, tree }: Harness) =>
    [...files.values(), ...configs.values(), ...tree].join('\n'),
  new WeakMap<Harness, string>(),
);

/** Whether a command or path has only flags, the names of programs, and words of the repository's own files. */
export function isCommonKnowledge(text: string, { harness }: Pick<Witnesses, 'harness'>): boolean {
  const names = splitCommand(text)
    .filter((it) => it.path === it.program && it.args.length > 0)
    .flatMap((it) => typedName(it).split(' '));
  return wordsOf(text).every(
    (it) => it.startsWith('-') || names.includes(it) || ownTextOf(harness).includes(it),
  );
}

/** Whether a hook may run a command: it is a task of the repository, or a tool that it declares and that works. */
export function mayRun(command: string, witnesses: Witnesses): boolean {
  const { harness, occurrences } = witnesses;
  const plain = command.replace(/\s*\{file\}/g, '');
  const [segment] = splitCommand(plain);
  if (!segment || /[*?]/.test(plain)) return false;
  const isRunByCi = ciEvidenceIn(occurrences).some(({ failure }) => failure.localCommand === plain);
  if (isRunByCi || isDefined(plain, harness)) return true;
  const { program, path } = behindLaunchers(segment);
  const declarations = [...harness.configs].flatMap(([file, text]) =>
    file.startsWith('.harnessmith/') ? [] : text,
  );
  const isDeclared =
    harness.tree.has(posix.normalize(path)) ||
    hasManifestFor(`${program} `, harness) ||
    isInstructed(plain, harness) ||
    declarations.some((text) =>
      new RegExp(`(?<![\\w-])${escapeRegExp(program)}(?![\\w-])`).test(text),
    );
  // A line that asks for a command does not show that it works.
  return (
    isDeclared && isVouched(plain, { ...witnesses, harness: { ...harness, files: new Map() } })
  );
}

/** A sentence of the model's that is only shown, such as a title or a reason. Empty if it may not be. */
export function vetted(text: string, limit: number, witnesses: Witnesses): string {
  const plain = modelText(fromRoot(text), limit);
  const isKnown = (name: string): boolean =>
    !isCommand(name) ||
    isVouched(name, witnesses) ||
    (wasSeen(name, witnesses) && !isFromAnError(name, witnesses));
  const isMistake = (bypass: string): boolean =>
    witnesses.occurrences.some((it) =>
      (it.kind === 'call' ? it.call.text : it.quote).includes(bypass),
    );
  // No agent loads this text, so an `@` in it imports nothing.
  const isFit =
    suggestedIn(plain.replaceAll('`', ''), witnesses).every((it) => isVouched(it, witnesses)) &&
    !tabooIn('', plain.replace(/(?<!\S)@/g, ''), witnesses.harness) &&
    namedIn('', plain).every(isKnown) &&
    advisedBypasses(plain).every(isMistake);
  return isFit ? plain : '';
}

/** A rule names a file in the checkout from the root. */
export function fromRoot(text: string): string {
  return text.replaceAll(`${ROOT}/`, '').replaceAll(ROOT, '.');
}
