import { TAG } from '../../guard/rules.ts';
import { ERROR_KINDS, errorKind, type ErrorKind } from '../sessions/error-lines.ts';
import type { Call, Session } from '../sessions/session.ts';
import { signatureOf } from '../sessions/signature.ts';
import { hasPassedForCertain, type Step, stepsOf } from '../sessions/steps.ts';
import { isProbe, isWork } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';

const LOOK_AHEAD = 15;

export type Failure = Step & {
  /** The line that says most about why. */
  error: string;
  kind: ErrorKind;
  signature: string;
  /** The segments that may be the one that failed, the likeliest first. */
  suspects: Segment[];
  /** Files that the session had edited by then. */
  editedPaths: string[];
  later: Step[];
  /** A person spoke before the agent's next call. */
  wasInterrupted: boolean;
};

/** The calls that went wrong, without searches that found nothing and probes that were told no. */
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
    if (!step.hasFailed || (call.outcome === 'blocked' && call.output?.includes(TAG))) return [];
    const error = bestError(step, noise);
    if (error === undefined) return [];
    const suspects = suspectsOf(step, error);
    if (suspects[0] && isProbe(suspects[0])) return [];
    const editedCount = edited.size;
    return {
      call,
      segments: step.segments,
      errors: step.errors,
      hasFailed: true,
      error,
      kind: errorKind(error) ?? 'summary',
      signature: signatureOf(error),
      suspects,
      // A copy for each failure would fill the memory in a long session.
      get editedPaths() {
        return [...edited].slice(0, editedCount);
      },
      later: steps.slice(index + 1, index + 1 + LOOK_AHEAD),
      wasInterrupted: answered.has(call),
    };
  });
}

function bestError({ call, errors, segments }: Step, noise: Set<string>): string | undefined {
  const lines = (call.output ?? '').split('\n').filter((line) => line.trim());
  if (call.kind !== 'shell' || call.outcome === 'blocked' || call.outcome === 'denied')
    return lines[0];

  const rank = (error: string): number => ERROR_KINDS.indexOf(errorKind(error) ?? 'summary');
  const [best] = errors
    .filter((error) => !noise.has(signatureOf(error)))
    .sort((a, b) => rank(a) - rank(b));
  // With no error line, a failed search found nothing. Other programs end with their complaint.
  const isSearch =
    !segments.some(isWork) || /grep|^(?:rg|diff)$/.test(segments.at(-1)?.program ?? '');
  return best ?? (call.outcome === 'failed' && !isSearch ? lines.at(-1) : undefined);
}

/** The first segment that the errors name. When they name none, all that do any work. */
function suspectsOf({ segments, errors }: Step, error: string): Segment[] {
  const mentions = (segment: Segment, text: string): number => {
    const words = new Set(text.split(/[\s:'"`‘’,()[\]]+/));
    const own = [segment.program, ...segment.args.slice(0, 6)].filter(Boolean);
    return own.filter((word) => words.has(word) || words.has(word.replace(/^--(?=\w)/, ''))).length;
  };
  for (const text of [error, errors.join(' ')]) {
    const most = Math.max(...segments.map((segment) => mentions(segment, text)));
    if (most > 0) return segments.filter((it) => mentions(it, text) === most).slice(0, 1);
  }
  const working = segments.filter(isWork);
  return working.length > 0 ? working : segments.slice(0, 1);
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
