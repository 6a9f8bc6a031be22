import { posix } from 'node:path';
import { TAG } from '../../guard/rules.ts';
import { clip, oneLine } from '../base/text.ts';
import { ERROR_KINDS, errorKind } from '../sessions/error-lines.ts';
import { isUniqueId } from '../sessions/families.ts';
import { ROOT } from '../sessions/scrub.ts';
import { type Call, isMarkedFailed, type Session } from '../sessions/session.ts';
import { Step, stepsOf } from '../sessions/steps.ts';
import { type CallOccurrence, type Deed, inBrief, originOf, wentWrong } from './occurrence.ts';

const NEXT_CALLS = 3;
const LONGEST_QUOTE = 300;

/** Every call of a session, with what came next. */
export function callsIn(session: Session, origin = originOf(session)): CallOccurrence[] {
  // A hook is recorded only when it crashed. A call that our own guard refused is a rule at work.
  const crashes = session.events
    .filter((it): it is Call => it.type === 'call' && it.kind === 'hook')
    .map((call) => new Step(call));
  const steps = [...stepsOf(session), ...crashes].sort((a, b) => a.call.line - b.call.line);
  const deeds = steps.map(deedOf);
  const occurrences = steps.map(({ call, errors }, index): CallOccurrence => {
    const deed = deeds[index] as Deed;
    const error = wentWrong(deed) && errorLineOf(deed, errors);
    // Later lines of a command are a script or a commit's message.
    const end = deed.text.indexOf('\n');
    return {
      kind: 'call',
      key: keyOfCall(session, call),
      session: origin,
      line: (error && call.resultLine) || call.line,
      at: call.at,
      quote: clip(error || (end === -1 ? deed.text : deed.text.slice(0, end)), LONGEST_QUOTE),
      speaker: 'tool',
      call: deed,
      ms: Math.max(0, (call.durationMs ?? 0) - (call.waitedMs ?? 0)),
      next: deeds.slice(index + 1, index + 1 + NEXT_CALLS),
    };
  });
  return occurrences.filter(({ call }) => call.outcome !== 'blocked' || !call.output.includes(TAG));
}

/** What the store keeps of a session for when its transcript is no longer at hand. */
export function failuresIn(session: Session): CallOccurrence[] {
  return callsIn(session)
    .filter(({ call }) => wentWrong(call))
    .map(inBrief);
}

export function keyOfCall(session: Pick<Session, 'id'>, { id }: Pick<Call, 'id'>): string {
  return isUniqueId(id) ? id : `${session.id} ${id}`;
}

export function deedOf({ call, errors, hasFailed }: Step): Deed {
  const { line, kind, tool, command: text = toolWithArguments(call), cwd: folder = '.' } = call;
  if (!hasFailed && isOnlyStarted(call))
    return { line, kind, tool, text, folder, outcome: 'unknown', output: '' };
  const outcome = hasFailed && !isMarkedFailed(call) ? 'failed' : call.outcome;
  return { line, kind, tool, text, folder, outcome, output: outputOf(call, errors) };
}

function toolWithArguments({ tool, paths, args }: Call): string {
  // An argument with a space in it may be prose: a question, a plan, a subagent's task.
  const words = Object.entries(args).filter(([, value]) => !/\s/.test(value));
  return [tool, ...paths, ...words.map(([name, value]) => `${name}=${value}`)].join(' ');
}

function isOnlyStarted({ args, output = '', command = '' }: Call): boolean {
  return (
    args.run_in_background === 'true' ||
    /^Command .{0,80}background/.test(output) ||
    /(?<![&>|])&$/.test(command.trimEnd().slice(-2))
  );
}

/** A long output has lost its middle, and the error lines are from all of it. */
function outputOf({ outcome, output = '' }: Call, errors: string[]): string {
  // The rest of a rejection holds what the person typed.
  if (outcome === 'denied' && /\buser\b|cancel/i.test(output))
    return output.split(/(?<=\.) |\n/)[0] ?? '';
  return [...errors.filter((it) => !output.includes(it)), output].join('\n');
}

/** The line that stands for a failure. Known wordings only help to choose it. */
function errorLineOf({ output, outcome }: Deed, errors: string[]): string {
  const rank = (line: string): number => ERROR_KINDS.indexOf(errorKind(line) ?? 'summary');
  const [known] = outcome === 'denied' ? [] : errors.toSorted((a, b) => rank(a) - rank(b));
  const lines = tellingLinesIn(output);
  // A refusal gives its reason first, and a long report at its end.
  return oneLine(known ?? (lines.length > 6 ? lines.at(-1) : lines[0]) ?? '');
}

export function tellingLinesIn(output: string): string[] {
  return output.split('\n').flatMap((line) => (/\p{L}{2}/u.test(line) ? line.trim() : []));
}

/** A path as the repository's root sees it. One outside the repository stays as it is. */
export function pathFrom(folder: string, typed: string): string {
  const path = typed.replaceAll('\\', '/').replace(/(?<=.)\/$/, '');
  if (path.startsWith(ROOT)) return posix.join('.', path.slice(ROOT.length));
  return /^[~/$]/.test(path) ? path : posix.join(folder, path);
}

/** Where a call's work ran, after any `cd` that opens it. */
export function folderOf({ text, folder }: Deed): string {
  const target = /^\s*cd +["']?([^\s"';&]+)/.exec(text)?.[1];
  return target ? pathFrom(folder, target) : folder;
}
