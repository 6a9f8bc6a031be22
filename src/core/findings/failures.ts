import { posix } from 'node:path';
import { TAG } from '../../guard/rules.ts';
import { hasWord } from '../base/text.ts';
import { ERROR_KINDS, type ErrorKind, errorKind, mayBeError } from '../sessions/error-lines.ts';
import { type Call, isMarkedFailed, type Session } from '../sessions/session.ts';
import { signatureOf } from '../sessions/signature.ts';
import { hasPassedForCertain, type Step, stepsOf } from '../sessions/steps.ts';
import { isSignedBy, isWork } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';

const LOOK_AHEAD = 15;
// A program that refuses to start says so in a few lines. Longer output is a report of its work.
const LONGEST_REFUSAL = 6;
// "cart.go:12:4:" and "cart.ts(12,4)"
const LOCATION = /\.\w+[:(]\d+[:,]\d/;
/** What a check prints about a fault in the code. */
export const FAULT_IN_CODE = new RegExp(
  `\\b(?:assert|expect\\(|panic)|^[×✖✗]|\\.Failed$|${LOCATION.source}`,
  'i',
);
const TALLY =
  /\bFAIL|\.Failed|\b[1-9]\d* (?:\w+ )?(?:[Ff]ail|error|problem)|errors were|tests? failed/;
// Progress and advice around an error: "12:00:01 INFO Starting", "tip: …", a table's row
const CHATTER = /^\W*(?:[\d:.TZ, -]+\W+)?(?:info|debug|warning|note|tip|usage)\b|\t/i;

/** A call that went wrong, with what happened around it. */
export type Failure = Step & {
  /** The line that says most about why. Empty if the call printed nothing. */
  error: string;
  kind: ErrorKind;
  /** The segments that may be the one that failed, the likeliest first. */
  suspects: Segment[];
  /** The program did run, and reports faults in the code, as a red test does. */
  isReport: boolean;
  /** Files that the session had edited by then. */
  editedPaths: string[];
  later: Step[];
  /** A person spoke before the agent's next call. */
  wasInterrupted: boolean;
};

/** Every call that went wrong. A search that found nothing did not. */
export function failuresIn(session: Session): Failure[] {
  const steps = stepsOf(session);
  // What a passing run prints too, such as the log of a test that throws on purpose, explains nothing.
  const noise = new Set(
    steps
      .filter((step) => step.errors.length > 0 && hasPassedForCertain(step))
      .flatMap(({ errors }) => errors.map(signatureOf)),
  );
  const answered = callsThatPeopleAnswered(session);
  const edited = new Set<string>();

  return steps.flatMap((step, index) => {
    const { call } = step;
    if (call.kind === 'edit' && !step.hasFailed) for (const path of call.paths) edited.add(path);
    // A call that our own guard refused is a rule at work, not a new mistake.
    const isGuarded = call.outcome === 'blocked' && call.output?.includes(TAG);
    if ((!step.hasFailed && call.outcome !== 'interrupted') || isGuarded) return [];
    const errors = step.errors.filter((it) => !noise.has(signatureOf(it)));
    const error = errorOf({ ...step, segments: step.segments, errors });
    if (error === undefined) return [];
    const kind = kindOf(error, step);
    const isUnexplained = errors.length === 0 && linesOf(call).length > LONGEST_REFUSAL;
    const editedCount = edited.size;
    return {
      call,
      segments: step.segments,
      errors,
      hasFailed: true,
      error,
      kind,
      suspects: suspectsOf(step, error),
      isReport:
        ['other', 'summary', 'timeout'].includes(kind) &&
        ((isUnexplained && !namesATypedWord(error, step)) ||
          errors.some((it) => FAULT_IN_CODE.test(it)) ||
          TALLY.test([...errors, call.output].join('\n'))),
      // A copy for each failure would fill the memory in a long session.
      get editedPaths() {
        return [...edited].slice(0, editedCount);
      },
      later: steps.slice(index + 1, index + 1 + LOOK_AHEAD),
      wasInterrupted: answered.has(call),
    };
  });
}

/** Known wordings help to choose the line. Any language has a line that names what was typed. */
function errorOf(step: Step): string | undefined {
  const { call, errors, segments } = step;
  const lines = linesOf(call);
  if (call.kind !== 'shell' || call.outcome === 'blocked' || call.outcome === 'denied')
    return lines[0] ?? '';

  const rank = (line: string): number => ERROR_KINDS.indexOf(kindOf(line, step));
  const [known] = errors.toSorted((a, b) => rank(a) - rank(b));
  if (known && rank(known) < ERROR_KINDS.indexOf('other')) return known;
  if (!known && !isMarkedFailed(call) && call.outcome !== 'interrupted') return undefined;
  const isSearch = /grep|^(?:rg|diff|ls|find)$/.test(segments.at(-1)?.program ?? '');
  if (!known && isSearch) return lines.find((line) => isSignedBy(segments, line));

  const said = lines.filter(
    (it) => /\p{L}.* .*\p{L}|\p{Lo}/u.test(it) && mayBeError(it) && !CHATTER.test(it),
  );
  const naming = [...errors, ...said].find(
    (line) => errorKind(line) !== 'summary' && namesATypedWord(line, step),
  );
  // A bare "Error:" only announces the line after it.
  const announced = known && /^\W*\w+:$/.test(known) ? lines[lines.indexOf(known) + 1] : known;
  if (announced && rank(known ?? '') === ERROR_KINDS.indexOf('other')) return announced;
  const isRefusal = lines.length <= LONGEST_REFUSAL && segments.filter(isWork).length <= 2;
  return naming ?? announced ?? (isRefusal ? said[0] : said.at(-1)) ?? '';
}

/** "Unknown field" after a file's name and line is about the code, and not about the call. */
function kindOf(line: string, { call, segments }: Step): ErrorKind {
  const kind = errorKind(line) ?? 'summary';
  const isAboutCode = kind === 'usage' && LOCATION.test(line) && !isSignedBy(segments, line);
  return isAboutCode && call.kind === 'shell' ? 'other' : kind;
}

function linesOf({ output = '' }: Call): string[] {
  return output.split('\n').flatMap((line) => line.trim() || []);
}

/** A plain word such as `test` stands in any output, so it counts only between quotation marks. */
export function namesATypedWord(line: string, { segments }: Step): boolean {
  const quoted = line.match(/(?<=["'`‘„“«] ?)[\w-]+(?= ?["'`’“”»])/g);
  return segments
    .flatMap(({ args }) => args.slice(0, 6))
    .some((word) => (/^--\w|^\w+[:_]\w/.test(word) ? hasWord(line, word) : quoted?.includes(word)));
}

/** The segment that the output names. When it names none, all that do any work. */
function suspectsOf({ segments, errors, call }: Step, error: string): Segment[] {
  const namesWord = (text: string, word: string): boolean =>
    word.length > 1 &&
    [word, word.replace(/^--/, ''), posix.dirname(word)].some(
      (it) => it !== '.' && hasWord(text, it),
    );
  const score = (segment: Segment, text: string): number =>
    (hasWord(text, segment.program) ? 1.5 : 0) +
    segment.args.slice(0, 8).filter((it) => namesWord(text, it)).length;
  const working = segments.filter(isWork);
  const ending = call.output?.split(error).at(-1)?.split('\n')[1] ?? '';
  for (const text of [error, [...errors, ending].join(' ')]) {
    // Of two that fit alike, `git push` is likelier to fail than `git status`.
    const scores = segments.map((it) => score(it, text) * (isWork(it) ? 1.1 : 1));
    const named = scores.some(Boolean) && segments[scores.indexOf(Math.max(...scores))];
    if (named) return [named];
  }
  const others = segments.filter(({ program }) => program !== 'cd');
  return [working, others.slice(0, 1), segments].find(({ length }) => length > 0) ?? [];
}

function callsThatPeopleAnswered({ events }: Session): Set<Call> {
  const answered = new Set<Call>();
  let lastCall: Call | undefined;
  for (const event of events) {
    if (event.type === 'call') lastCall = event;
    else if (lastCall && event.type === 'prompt' && event.author === 'person')
      answered.add(lastCall);
  }
  return answered;
}
