import { unique } from '../base/lists.ts';
import { ciEvidenceIn, failuresAmong, isModels, reviewOf } from '../findings/finding.ts';
import type { Change, Weakness } from '../remedy/weakness.ts';
import { typedName } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

/** Which sessions or changes could have hit a weakness. It is fixed when a change is proposed. */
export type Exposure =
  | { type: 'ci'; workflows: string[] }
  | { type: 'commands'; names: string[] }
  /** Those that came to the moment which the rule guards. */
  | { type: 'gate' }
  /** Those sessions, or reviewed pull requests, whose messages the model has labelled. */
  | { type: 'model'; inReviews?: boolean }
  | { type: 'all' };

export function exposureOf(
  { findings, subject }: Weakness,
  { edit }: Pick<Change, 'edit'>,
): Exposure {
  const workflows = unique(ciEvidenceIn(findings).map(({ workflow }) => workflow));
  if (workflows.length > 0) return { type: 'ci', workflows };
  if (edit.kind === 'hook' && 'require' in edit.rule) return { type: 'gate' };
  if (2 * findings.filter(reviewOf).length >= findings.length)
    return { type: 'model', inReviews: true };
  if (findings.some(isModels)) return { type: 'model' };
  // Without a known way to get it right, a session that got it right cannot be told from any other.
  const cures = failuresAmong(findings).flatMap(({ recovery }) => recovery?.subject ?? []);
  if (!subject?.includes(' ') || cures.length === 0) return { type: 'all' };
  const commands = [...failuresAmong(findings).map((it) => it.subject), ...cures];
  return { type: 'commands', names: unique(commands.flatMap(splitCommand).map(typedName)).sort() };
}

export type SourceKind = 'sessions' | 'ci' | 'reviews';

export function sourceKindOf(exposure?: Exposure): SourceKind {
  if (exposure?.type === 'model' && exposure.inReviews) return 'reviews';
  return exposure?.type === 'ci' ? 'ci' : 'sessions';
}
