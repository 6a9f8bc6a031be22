import { uniq } from 'es-toolkit';
import type { Change, Weakness } from '../ledger/weakness.ts';
import { callsAmong, ciEvidenceIn, reviewOf } from '../record/occurrence.ts';

/** Which sessions or changes could have hit a weakness. It is fixed when a change is proposed. */
export type Exposure =
  | { type: 'ci'; workflows: string[] }
  /** Those that ran a command which holds one of these texts. */
  | { type: 'commands'; names: string[]; cure?: string }
  /** Those that came to the moment which the rule guards. */
  | { type: 'gate' }
  /** Those sessions, or reviewed pull requests, whose messages the model has labelled. */
  | { type: 'model'; inReviews?: boolean }
  | { type: 'all' };

export function exposureOf(
  { occurrences, signs, cure }: Weakness,
  { edit }: Pick<Change, 'edit'>,
): Exposure {
  const workflows = uniq(ciEvidenceIn(occurrences).map(({ workflow }) => workflow));
  if (workflows.length > 0) return { type: 'ci', workflows };
  if (edit.kind === 'hook' && 'require' in edit.rule) return { type: 'gate' };
  if (2 * occurrences.filter(reviewOf).length >= occurrences.length)
    return { type: 'model', inReviews: true };
  if (2 * callsAmong(occurrences).length <= occurrences.length) return { type: 'model' };
  // Without a known way to get it right, a session that got it right cannot be told from any other.
  const commands = signs.flatMap(({ command }) => command ?? []);
  if (!cure || commands.length === 0) return { type: 'all' };
  return { type: 'commands', names: uniq([...commands, cure]).sort(), cure };
}

export type SourceKind = 'sessions' | 'ci' | 'reviews';

export function sourceKindOf(exposure?: Exposure): SourceKind {
  if (exposure?.type === 'model' && exposure.inReviews) return 'reviews';
  return exposure?.type === 'ci' ? 'ci' : 'sessions';
}
