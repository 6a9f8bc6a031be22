import { remembering } from '../base/lists.ts';
import { isProjectCheck, isWork, showsText } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { isOwnError } from './error-lines.ts';
import { type Call, callsOf, isMarkedFailed, type Session } from './session.ts';

/** A call, with its command split and its real result worked out. */
export class Step {
  readonly call: Call;
  /** Its own error lines, without the text that it only displayed. */
  readonly errors: string[] = [];
  /** Also when a pipe hid the exit code. */
  readonly hasFailed: boolean;
  #segments: Segment[] | undefined;

  constructor(call: Call) {
    this.call = call;
    this.hasFailed = isMarkedFailed(call);
    // Most calls print no error, and then only few questions need their command parsed.
    if (call.errors.length === 0) return;
    const { segments } = this;
    const isTrusted =
      call.kind !== 'shell' ||
      (segments.some(isWork) && (call.outcome === 'failed' || !segments.some(showsText)));
    this.errors = call.errors.filter((error) => isTrusted || isOwnError(error, segments));
    const isMasked =
      call.outcome === 'unknown' || (call.outcome === 'ok' && canHideFailure(call, segments));
    this.hasFailed ||= isMasked && this.errors.length > 0 && !isExpected(call);
  }

  get segments(): Segment[] {
    return (this.#segments ??= this.call.command ? splitCommand(this.call.command) : []);
  }
}

// The record, backtests and reports all ask for the same steps, and parsing a command is slow.
export const stepsOf = remembering((session: Session): Step[] =>
  callsOf(session)
    // Polling a running command is not another attempt at anything. Nor is a Codex script without one.
    .filter(({ tool }) => !['write_stdin', 'wait', 'exec'].includes(tool))
    .map((call) => new Step(call)),
);

/** The exit code is the last segment's, so after a pipe, `;` or line break an earlier one is lost. */
function canHideFailure({ command = '' }: Call, segments: Segment[]): boolean {
  return segments.length > command.split('&&').length;
}

/** `cmd || true` and `cmd || echo absent` say that the agent reckoned with a failure. */
function isExpected({ command = '' }: Call): boolean {
  return /\|\|\s*(?:true|echo|:)/.test(command);
}

export function hasPassedForCertain({ call, segments }: Step): boolean {
  return call.outcome === 'ok' && !canHideFailure(call, segments);
}

/** Whether a session ends without the agent's reply, or its last test, lint or build failed. */
export function endsUnfinished(session: Session): boolean {
  const last = session.events.findLast((it) => it.type !== 'call' || it.kind !== 'hook');
  const check = stepsOf(session).findLast(({ segments }) => segments.some(isProjectCheck));
  return (session.format !== 'text' && last?.type !== 'reply') || Boolean(check?.hasFailed);
}
