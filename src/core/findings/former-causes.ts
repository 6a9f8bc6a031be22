import { unique, without } from '../base/lists.ts';
import { ERROR_KINDS, errorKind } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import { isWork, typedName } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { systemCauseOf } from './cause.ts';
import type { Failure } from './failures.ts';
import { type Difference, type FailureFinding, failuresAmong, type Finding } from './finding.ts';

/**
 * The causes that release 0.1 may have given a failure. Its declines, mutes and pull requests are
 * stored under those, and hold for every group that has such a failure. This must never change.
 */
export function formerCausesOf(
  failure: Failure,
  {
    symptom,
    subject,
    quote,
    differences = [],
  }: Pick<FailureFinding, 'symptom' | 'subject' | 'quote'> & { differences?: Difference[] },
): string[] {
  const { call, errors, suspects, segments } = failure;
  const [suspect] = suspects;
  const name = suspect ? typedName(suspect) : call.tool;
  const lines = (call.output ?? '').split('\n').filter((line) => line.trim());
  const rank = (line: string): number => ERROR_KINDS.indexOf(errorKind(line) ?? 'summary');
  const error =
    (call.kind === 'shell'
      ? (errors.toSorted((a, b) => rank(a) - rank(b))[0] ?? lines.at(-1))
      : lines[0]) ?? '';
  // That release took "ModuleNotFoundError" for the network's ENOTFOUND.
  const kind = errors.some((it) => /\wenotfound/i.test(it))
    ? 'network'
    : (errorKind(error) ?? 'summary');

  if (symptom === 'denial')
    return [
      `denied ${typedName(segments.find(isWork) ?? { path: '', program: call.tool, args: [] })}`,
    ];
  if (symptom === 'style') return [subject, ...suspects.map(typedName)].map((it) => `fixer ${it}`);
  if (symptom.startsWith('hook')) return [`hook ${signatureOf(quote)}`];
  const strayFolder = /\$REPO\/([\w.-]+\/[\w.-]+)\//.exec(error)?.[1];
  const byDifference = differences.flatMap(({ kind: change, value }) => {
    if (change === 'step') return splitCommand(value).map((it) => `step ${typedName(it)}`);
    if (change !== 'folder') return [];
    return value === '.' ? 'folder drift' : `folder ${value} ${suspect?.program}`;
  });
  return [
    systemCauseOf(
      { ...failure, error: kind === 'network' ? `${error} ENOTFOUND` : error, kind },
      suspect,
    ) ?? `${kind === 'summary' ? `${name}: ` : ''}${signatureOf(error)}`,
    ...byDifference,
    ...(strayFolder ? [`stray ${strayFolder}`] : []),
  ];
}

/** A session's findings, each with the former causes that its call had in the stored ones. */
export function withFormerCauses(findings: FailureFinding[], stored: Finding[]): FailureFinding[] {
  const earlier = new Map(failuresAmong(stored).map((it) => [it.callId, it.formerCauses]));
  return findings.map((it) => ({
    ...it,
    formerCauses: without(unique([...it.formerCauses, ...(earlier.get(it.callId) ?? [])]), [
      it.cause,
    ]),
  }));
}
