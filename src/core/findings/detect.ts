import { without } from '../base/lists.ts';
import { clip, hasWord, oneLine } from '../base/text.ts';
import { errorKind, errorPhrase } from '../sessions/error-lines.ts';
import { isMarkedFailed, type Session } from '../sessions/session.ts';
import { signatureOf } from '../sessions/signature.ts';
import type { Step } from '../sessions/steps.ts';
import {
  checkTopic,
  isCheck,
  isFixer,
  isProbe,
  isProjectCheck,
  isViewer,
  isWork,
  nameOf,
} from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import { causeOf } from './cause.ts';
import { argumentChanges, differencesIn, folderOf } from './differences.ts';
import { type Failure, failuresIn, FAULT_IN_CODE, namesATypedWord } from './failures.ts';
import { type FailureFinding, originOf } from './finding.ts';
import { styleFaultIn } from './fixers.ts';
import { formerCausesOf } from './former-causes.ts';
import { hasDrifted, missingPathIn, replacementOf } from './paths.ts';
import { isEdit, retryOf } from './retries.ts';

// "PreToolUse:Write hook error: [./check.py]: " and "Command blocked by PreToolUse hook: "
const AGENT_PREFIX = /^(?:\S+ hook[\w ]*|[\w ]*(?:blocked|denied)[\w ]*): (?:\[[^\n]*?\]: )?/i;
// What a commit-msg hook says: "header must not be longer than 72 characters"
const MESSAGE_RULE =
  /\b(?:commit messages?|subject|header|scope|type) (?:must|may not|should) (?:(?!, current| \[\w+-)[^\n]){5,160}/i;
const CRASH = /^Traceback|^No stderr output|\bat .+:\d+:\d+|^node:|syntax ?error/im;
// What an agent says itself when a call was called off, or a hook said no without a reason
const CALLED_OFF = /^(?:Sibling|Cancelled|\[Request interrupted|aborted|\^C|Hook \S+ denied)/;

/** What code makes of one failure. */
type Reading = Pick<FailureFinding, 'symptom' | 'cause'> &
  Partial<Pick<FailureFinding, 'subject' | 'quote' | 'routine' | 'refusedWord' | 'differences'>> & {
    recovery?: [step: Step, subject: string];
  };

const DRIFT: Reading = { symptom: 'folder drift', cause: 'folder drift' };

/** Findings that a cache has kept with their session, which need not be worked out again. */
export const knownFindings = new WeakMap<Session, FailureFinding[]>();

/** A finding for every call of a session that went wrong. It takes no model. */
export function detect(session: Session): FailureFinding[] {
  const known = knownFindings.get(session);
  if (known) return known;
  return [...failuresIn(session), ...hookCrashesIn(session)].map((failure) => {
    const { call, error, suspects, wasInterrupted } = failure;
    const { recovery, ...reading } =
      readRefusal(failure) ?? readPath(failure) ?? readStyle(failure) ?? readError(failure);
    const subject = clip(reading.subject ?? suspects[0]?.words.join(' ') ?? call.tool, 300);
    const quote = clip(oneLine(reading.quote ?? error) || oneLine(subject), 300);
    return {
      foundBy: 'failure',
      differences: [],
      ...reading,
      formerCauses: without(formerCausesOf(failure, { ...reading, subject, quote }), [
        reading.cause,
      ]),
      folder: suspects[0] && folderOf(failure, suspects[0]),
      description: clip(oneLine(`${clip(subject, 80)} fails: ${quote}`), 300),
      severity: reading.routine ? 'minor' : 'moderate',
      session: originOf(session),
      line: call.resultLine ?? call.line,
      at: call.at,
      callId: call.id,
      quote,
      speaker: 'tool',
      subject,
      recovery: recovery && { line: recovery[0].call.line, subject: clip(recovery[1], 300) },
      cost: { calls: 1, ms: call.durationMs ?? 0, interventions: Number(wasInterrupted) },
    };
  });
}

/** A person, a policy or a hook kept the call from running. */
function readRefusal({ call, segments, suspects, error, later }: Failure): Reading | undefined {
  const segment = segments.find(isWork) ?? segments[0];
  const name = segment ? nameOf(segment) : call.tool;
  if (
    CALLED_OFF.test(error) &&
    call.kind !== 'hook' &&
    !(call.durationMs && call.outcome === 'interrupted')
  )
    return { symptom: 'denial', cause: `called off ${name}`, subject: name, routine: 'steering' };
  if (call.outcome === 'denied' && !/sandbox/i.test(error)) {
    // The rest of a rejection holds what the person typed.
    const [quote] = error.split(/(?<=\.) /);
    const isByPerson =
      /\buser\b(?! has specified)/i.test(error) || (!segment && call.kind !== 'other');
    const routine = isByPerson ? 'steering' : undefined;
    return {
      symptom: 'denial',
      cause: `${routine ?? 'denied'} ${name}`,
      subject: name,
      quote,
      routine,
    };
  }

  const rule =
    suspects.some((it) => nameOf(it) === 'git commit') && MESSAGE_RULE.exec(call.output ?? '')?.[0];
  if (!rule && call.outcome !== 'blocked' && call.kind !== 'hook') return undefined;
  const text = rule || (call.output ?? '').replace(AGENT_PREFIX, '');
  const [message = ''] = text.split('\n');
  const hasCrashed =
    call.kind === 'hook' ||
    CRASH.test(text) ||
    /^(?:usage|missing)$/.test(errorKind(message) ?? '');
  const subject = rule ? 'git commit' : (call.paths[0] ?? name);
  const isSameCall = ({ call: { paths, kind }, segments: others }: Step): boolean =>
    kind === call.kind && [...paths, ...others.map(nameOf)].includes(subject);
  const step = later.find((it) => !it.hasFailed && isSameCall(it));
  return {
    symptom: hasCrashed ? 'hook crash' : 'hook refusal',
    cause: `hook ${signatureOf(message)}`,
    quote: message || call.tool,
    subject,
    recovery: step && [step, subject],
    // A hook that lets the call through once it is put right has a rule to teach. Others just say no.
    routine: hasCrashed || step || rule ? undefined : 'steering',
  };
}

function readPath(failure: Failure): Reading | undefined {
  if (hasDrifted(failure)) return DRIFT;
  const path = missingPathIn(failure);
  if (!path) return undefined;
  const recovery = replacementOf(path, failure);
  const reading = { symptom: 'missing path', cause: `missing ${path}`, subject: path } as const;
  if (recovery)
    return { ...reading, recovery, differences: [{ kind: 'path', value: recovery[1] }] };
  const retried = readError(failure);
  return retried === DRIFT ||
    retried.differences?.some(({ kind }) => kind === 'folder' || kind === 'command')
    ? retried
    : { ...reading, routine: 'search' };
}

function readStyle(failure: Failure): Reading | undefined {
  const { check, fixed } = styleFaultIn(failure) ?? {};
  if (!check) return undefined;
  // A formatter words its complaint alike under every script that runs it.
  const fault = failure.kind === 'format' ? errorPhrase(failure.error, 'format') : nameOf(check);
  return {
    symptom: 'style',
    cause: `style ${fault}`,
    subject: checkTopic(check) === 'format' ? check.words.join(' ') : nameOf(check),
    recovery: fixed && [fixed[0], fixed[0].segments.find(isFixer)?.words.join(' ') ?? ''],
    differences: fixed ? [fixed[1]] : [],
  };
}

/** Any other failure. What the agent did next says more about it than its text does. */
function readError(failure: Failure): Reading {
  const { call, later } = failure;
  if (call.kind !== 'shell') {
    const step = later.slice(0, 5).find((it) => it.call.tool === call.tool && !it.hasFailed);
    const isOwnTool = call.kind !== 'other' || failure.error.startsWith('InputValidationError');
    const differences = step && !isOwnTool ? argumentChanges(failure, step) : [];
    return {
      symptom: 'error',
      cause: `${call.tool}: ${signatureOf(failure.error)}`,
      refusedWord: Object.values(call.args).find((it) => hasWord(failure.error, it)),
      recovery: step && differences.length > 0 ? [step, call.tool] : undefined,
      differences,
      // The agents' own file tools and schemas fail alike everywhere, and say what to do.
      routine: isOwnTool ? 'file tool' : undefined,
    };
  }
  const retry = retryOf(failure);
  const differences = retry ? differencesIn(failure, retry) : [];
  const segment = retry?.before ?? failure.suspects[0];
  if (!segment) return { symptom: 'error', cause: `shell: ${signatureOf(failure.error)}` };
  // A check may need one folder. Anything else failed because the shell was not where the agent thought.
  const target = differences.find(({ kind }) => kind === 'folder')?.value;
  const isElsewhere =
    (call.cwd ?? '.') !== '.' && !failure.segments.some((it) => it.program === 'cd');
  if (
    target &&
    (isViewer(segment) || (isElsewhere && !(target === '.' && isProjectCheck(segment))))
  )
    return DRIFT;
  return {
    ...causeOf(failure, segment, differences),
    subject: segment.words.join(' '),
    recovery:
      retry && differences.length > 0 ? [retry.step, retry.after.words.join(' ')] : undefined,
    differences,
    routine:
      differences.length > 0
        ? undefined
        : whyRoutine(failure, segment, Boolean(retry?.between.some(isEdit))),
  };
}

function whyRoutine(
  failure: Failure,
  segment: Segment,
  isMended: boolean,
): FailureFinding['routine'] {
  const { call, kind, error, errors, isReport } = failure;
  if (isProbe(segment)) return 'probe';
  if (call.outcome === 'interrupted' || call.exitCode === 130) return 'steering';
  if (isViewer(segment) && (isReport || !error || !nameOf(segment).includes(' '))) return 'search';
  if (!error || (isMended && ['missing', 'other', 'timeout'].includes(kind))) return 'work in hand';
  if (!isReport && (kind === 'usage' || namesATypedWord(error, failure))) return undefined;
  // Behind a pipe, an error line may be no more than the log of a test that passes.
  const isSure = isMarkedFailed(call) || errors.some((it) => errorKind(it) === 'summary');
  const saysWhy =
    kind !== 'summary' && !FAULT_IN_CODE.test(error) && signatureOf(error).split(' ').length > 3;
  return (isReport || isCheck(segment)) && !(isSure && saysWhy) ? 'work in hand' : undefined;
}

/** Hooks that crashed without holding up a call, so that no call's result shows them. */
function hookCrashesIn({ events }: Session): Failure[] {
  return events.flatMap((call) => {
    if (call.type !== 'call' || call.kind !== 'hook') return [];
    const step = { call, segments: [], errors: call.errors, hasFailed: true, isReport: false };
    const context = { suspects: [], editedPaths: [], later: [], wasInterrupted: false };
    return { ...step, ...context, error: call.output ?? '', kind: 'other' };
  });
}
