import { clip, oneLine } from '../base/text.ts';
import { errorPhrase } from '../sessions/error-lines.ts';
import type { Session } from '../sessions/session.ts';
import { checkTopic, nameOf } from '../shell/roles.ts';
import type { Detector, Reading } from './detector.ts';
import { denial } from './detectors/denial.ts';
import { flakyCheck } from './detectors/flaky-check.ts';
import { hook, hookCrashes } from './detectors/hook.ts';
import { missingPath } from './detectors/missing-path.ts';
import { missingStep } from './detectors/missing-step.ts';
import { repeatedError } from './detectors/repeated-error.ts';
import { rewrittenCommand } from './detectors/rewritten-command.ts';
import { sandbox } from './detectors/sandbox.ts';
import { skippedFixer } from './detectors/skipped-fixer.ts';
import { toolArgument } from './detectors/tool-argument.ts';
import { unknownName } from './detectors/unknown-name.ts';
import { wrongFolder } from './detectors/wrong-folder.ts';
import { type Failure, failuresIn } from './failures.ts';
import { type Finding, originOf } from './finding.ts';

/** The first that recognises a failure gets it. A failure that none recognises is noise. */
export const DETECTORS: Detector[] = [
  hook,
  denial,
  sandbox,
  wrongFolder,
  missingPath,
  skippedFixer,
  rewrittenCommand,
  toolArgument,
  unknownName,
  missingStep,
  flakyCheck,
  repeatedError,
];

export function detect(session: Session): Finding[] {
  return [...failuresIn(session), ...hookCrashes(session)].flatMap((failure) => {
    for (const { name, read } of DETECTORS) {
      const reading = read(failure);
      if (reading)
        return { foundBy: name, session: originOf(session), ...toFinding(failure, reading) };
    }
    return [];
  });
}

function toFinding(
  failure: Failure,
  { recovery, ...reading }: Reading,
): Omit<Finding, 'foundBy' | 'session'> {
  const { call, error, suspects, wasInterrupted } = failure;
  const subject = reading.subject ?? suspects[0]?.words.join(' ') ?? call.tool;
  return {
    cause: reading.cause ?? causeOf(failure),
    description: clip(oneLine(`${clip(subject, 80)} fails: ${error}`), 300),
    severity: reading.severity ?? 'moderate',
    line: call.resultLine ?? call.line,
    at: call.at,
    callId: call.id,
    quote: clip(oneLine(reading.quote ?? error), 300),
    speaker: 'tool',
    subject,
    detail: reading.detail,
    recovery: recovery && { line: recovery.step.call.line, subject: recovery.subject },
    cost: { calls: 1, ms: call.durationMs ?? 0, interventions: Number(wasInterrupted) },
  };
}

function causeOf({ kind, error, signature, suspects: [suspect], call }: Failure): string {
  const name = suspect ? nameOf(suspect) : call.tool;
  switch (kind) {
    // Each program words these its own way, around the system's phrase. An outage hits them all.
    case 'network':
      return `network ${(suspect && checkTopic(suspect)) ?? errorPhrase(error, kind)}`;
    case 'forbidden':
      return /\b(?:listen|bind)\b/.test(error)
        ? 'forbidden listen'
        : `${errorPhrase(error, kind)} ${suspect?.program ?? name}`;
    case 'machine':
      return `machine ${errorPhrase(error, kind)}`;
    case 'summary':
      return `${name}: ${signature}`;
    default:
      return signature;
  }
}
