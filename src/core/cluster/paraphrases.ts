import { z } from 'zod';
import type { Finding } from '../critique/finding.ts';
import { uniqueBy } from '../lists.ts';
import { type Model, tagged } from '../model.ts';
import type { KnownCause } from './cluster.ts';

const NEW_PER_CALL = 40;
const KNOWN_PER_CALL = 200;

const answerSchema = z.object({
  matches: z.array(z.object({ number: z.number(), sameAs: z.number().nullable() })),
});

/** The model's findings whose cause is not known yet, in batches for `matchParaphrases`. */
export function unmatchedBatches(findings: Finding[], known: KnownCause[]): KnownCause[][] {
  const seen = new Set(known.map(({ cause }) => cause));
  const fresh = findings.filter(({ foundBy, cause }) => foundBy === 'model' && !seen.has(cause));
  const causes = uniqueBy(fresh, ({ cause }) => cause).map(({ cause, description }) => ({
    cause,
    description,
  }));
  return Array.from({ length: Math.ceil(causes.length / NEW_PER_CALL) }, (_, index) =>
    causes.slice(index * NEW_PER_CALL, (index + 1) * NEW_PER_CALL),
  );
}

/** The batch, with `sameAs` on each cause that says in other words what an earlier one says. */
export async function matchParaphrases(
  batch: KnownCause[],
  known: KnownCause[],
  model: Model,
): Promise<KnownCause[]> {
  const originals = known.filter(({ sameAs }) => !sameAs).slice(-KNOWN_PER_CALL);
  const numbered = [...originals, ...batch];
  if (numbered.length < 2) return batch;

  const lines = numbered.map(({ description }, index) => `${index + 1}. ${description}`);
  const { matches } = await model({
    job: 'match',
    input: [
      tagged('known', lines.slice(0, originals.length).join('\n')),
      tagged('new', lines.slice(originals.length).join('\n')),
    ].join('\n'),
    answer: answerSchema,
  });

  const matched = [...originals];
  for (const cause of batch) {
    const sameAs = matches.find(({ number }) => number === matched.length + 1)?.sameAs;
    const earlier = sameAs ? matched[sameAs - 1] : undefined;
    matched.push({ ...cause, sameAs: earlier?.sameAs ?? earlier?.cause });
  }
  return matched.slice(originals.length);
}
