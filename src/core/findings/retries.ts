import { distance } from 'fastest-levenshtein';
import { remembering, without } from '../base/lists.ts';
import { errorKind } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import type { Step } from '../sessions/steps.ts';
import { checkTopic, isCheck, isProbe, isViewer, nameOf } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import type { Failure } from './failures.ts';
import { isSameFamily } from './safe-rewrite.ts';

const CHECKS_ALL = /^(?:check|verify|test)$/;

/** A later try at the job of a segment that failed. */
export type Retry = {
  step: Step;
  before: Segment;
  after: Segment;
  removed: string[];
  added: string[];
  /** The calls between the two. */
  between: Step[];
  /** It worked, or it failed with another error. */
  isPastError: boolean;
};

/** The tries that follow a failure, up to the first that gets past its error. Most detectors ask. */
export const retriesOf = remembering(findRetries, new WeakMap<Failure, Retry[]>());

function findRetries(failure: Failure): Retry[] {
  const retries: Retry[] = [];
  for (const [index, step] of failure.later.entries()) {
    const [closest] = pairsIn(failure, step).sort((a, b) => changeIn(a) - changeIn(b));
    if (!closest) continue;
    const isPastError = hasGotPast(failure, step);
    retries.push({ ...closest, step, between: failure.later.slice(0, index), isPastError });
    if (isPastError) break;
  }
  return retries;
}

/** The try that got past the error with no edit in between, since an edit is the likelier cure. */
export function recoveryOf(failure: Failure): Retry | undefined {
  const last = retriesOf(failure).at(-1);
  return last?.isPastError && !last.between.some(isEdit) ? last : undefined;
}

export function isEdit({ call, segments }: Step): boolean {
  const editsInPlace = segments.some(
    ({ program, args }) => /^(?:sed|perl)$/.test(program) && args.some((arg) => /^-\w*i/.test(arg)),
  );
  return call.kind === 'edit' || editsInPlace || /\b(?:cat|tee)\b[^\n]*<</.test(call.command ?? '');
}

export function isSimilar(a: string, b: string): boolean {
  return a.length < 200 && distance(a, b) <= Math.min(2, Math.floor(a.length / 3));
}

type Pair = Pick<Retry, 'before' | 'after' | 'removed' | 'added'>;

function pairsIn(failure: Failure, { segments }: Step): Pair[] {
  const pairs = failure.suspects.flatMap((before) =>
    segments.map((after) => ({
      before,
      after,
      removed: without(before.words, after.words),
      added: without(after.words, before.words),
    })),
  );
  return pairs.filter((pair) => !isProbe(pair.after) && isSameJob(pair, failure));
}

function changeIn({ removed, added }: Pair): number {
  return removed.length + added.length;
}

/** `npm run test`, then `npm run lint`, is one word apart but another job. So is `cat` of the same file. */
function isSameJob({ before, after, removed, added }: Pair, { error, kind }: Failure): boolean {
  if (isViewer(after) && after.program !== before.program) return false;
  // A runner such as `npx` or `uv run` came or went.
  const isWrapped = (outer: Segment, inner: Segment): boolean =>
    ` ${outer.args.slice(0, 5).join(' ')} `.includes(` ${nameOf(inner)} `);
  if (
    (removed.length === 0 && isWrapped(after, before)) ||
    (added.length === 0 && isWrapped(before, after))
  )
    return true;

  if (before.program !== after.program) {
    const isNear =
      removed.length <= 2 && added.length <= 2 && checkTopic(before) === checkTopic(after);
    return isNear && isSameFamily(before.program, after.program);
  }
  if (nameOf(before) === nameOf(after))
    return nameOf(before) !== before.program || hasSameOperand(before, after);
  const [[old = '', ...alsoRemoved], [replacement = '', ...alsoAdded]] = [removed, added];
  const isRenamed =
    isSimilar(old, replacement) ||
    replacement.includes(old) ||
    old.includes(replacement) ||
    (isCheck(before) && CHECKS_ALL.test(replacement));
  return (
    kind === 'usage' &&
    error.includes(old) &&
    alsoRemoved.length + alsoAdded.length === 0 &&
    isRenamed
  );
}

/** `python a.py` and `python b.py` share only their program. */
function hasSameOperand(before: Segment, after: Segment): boolean {
  const operand = before.args.find((arg) => !arg.startsWith('-'));
  return operand === undefined || after.args.includes(operand);
}

function hasGotPast({ signature, kind }: Failure, { call, errors, hasFailed }: Step): boolean {
  if (errors.some((error) => signatureOf(error) === signature)) return false;
  if (!hasFailed) return call.outcome !== 'interrupted' && call.resultLine !== undefined;
  // Another error is progress only if the first was a known one, and the call was not refused again.
  const kinds = errors.map(errorKind);
  return (
    call.outcome === 'failed' &&
    kinds.length > 0 &&
    kind !== 'summary' &&
    !kinds.includes('usage') &&
    !kinds.includes(kind)
  );
}
