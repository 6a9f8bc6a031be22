import { z } from 'zod';
import { compareText, groupBy, uniqueBy } from '../base/lists.ts';
import { BY_MODEL, type Finding } from '../findings/finding.ts';
import { type Model, ModelError, orModelError, tagged } from '../model.ts';
import type { KnownCause } from './identity.ts';

const NEW_PER_CALL = 40;
const KNOWN_PER_CALL = 200;

// Nothing reads `rule`. Stating it first makes the model compare cures instead of symptoms.
const answerSchema = z.object({
  matches: z.array(
    z.object({ number: z.number(), rule: z.string(), sameAs: z.number().nullable() }),
  ),
});

/**
 * The findings' causes that are not known yet. A detector's is a fingerprint, but the model words
 * one cause differently each time, so it is asked which are the same: one call for each 40.
 */
export async function learnCauses(
  findings: Finding[],
  knownCauses: KnownCause[],
  settledCauses: string[],
  model?: Model,
): Promise<{ newCauses: KnownCause[]; modelErrors: ModelError[] }> {
  const seen = new Set(knownCauses.map(({ cause }) => cause));
  const fresh = uniqueBy(findings, ({ cause }) => cause).filter(({ cause }) => !seen.has(cause));
  const toCause = ({ cause, description }: Finding): KnownCause => ({ cause, description });
  // Code's own causes matter to the model only once people have decided about them.
  const newCauses = fresh
    .filter((it) => it.foundBy !== BY_MODEL && settledCauses.includes(it.cause))
    .map(toCause);
  newCauses.sort((a, b) => compareText(a.cause, b.cause));
  const worded = fresh.filter(({ foundBy }) => foundBy === BY_MODEL).map(toCause);
  const modelErrors: ModelError[] = [];

  for (let start = 0; model && start < worded.length; start += NEW_PER_CALL) {
    const batch = worded.slice(start, start + NEW_PER_CALL);
    const candidates = worthComparing([...knownCauses, ...newCauses], settledCauses);
    const matched = await orModelError(matchBatch(batch, candidates, model));
    if (matched instanceof ModelError) modelErrors.push(matched);
    // A batch that can never be answered stays unmatched, so that it does not spoil every later one.
    newCauses.push(
      ...(matched instanceof ModelError ? (matched.isTemporary ? [] : batch) : matched),
    );
  }
  return { newCauses, modelErrors };
}

/** What people have answered, so that it cannot return in other words; then what recurs; then the newest. */
function worthComparing(known: KnownCause[], settledCauses: string[]): KnownCause[] {
  const paraphrased = groupBy(known, ({ sameAs }) => sameAs);
  const weight = ({ cause }: KnownCause): number =>
    settledCauses.includes(cause) ? 2 : Number(paraphrased.has(cause));
  const originals = known.filter(
    (it) => !it.sameAs && (it.cause.startsWith(`${BY_MODEL} `) || weight(it) > 0),
  );
  return originals.sort((a, b) => weight(a) - weight(b)).slice(-KNOWN_PER_CALL);
}

/** The batch, with `sameAs` on each cause that says in other words what an earlier one says. */
async function matchBatch(
  batch: KnownCause[],
  known: KnownCause[],
  model: Model,
): Promise<KnownCause[]> {
  const lines = [...known, ...batch].map(
    ({ description }, index) => `${index + 1}. ${description}`,
  );
  if (lines.length < 2) return batch;
  const input = [
    tagged('known', lines.slice(0, known.length).join('\n')),
    tagged('new', lines.slice(known.length).join('\n')),
  ];
  const { matches } = await model({ job: 'match', input: input.join('\n'), answer: answerSchema });

  const matched = [...known];
  for (const cause of batch) {
    const sameAs = matches.find(({ number }) => number === matched.length + 1)?.sameAs;
    const earlier = sameAs ? matched[sameAs - 1] : undefined;
    matched.push({ ...cause, sameAs: earlier?.sameAs ?? earlier?.cause });
  }
  return matched.slice(known.length);
}
