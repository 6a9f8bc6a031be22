import { z } from 'zod';
import type { Cluster } from '../cluster/cluster.ts';
import type { Harness } from '../harness/harness.ts';
import { type Model, tagged } from '../model.ts';
import { clip, oneLine } from '../text.ts';
import type { Verdict } from '../weakness.ts';
import { addRule, checkedChange, loadedFiles } from './change.ts';

const SHOWN_FINDINGS = 6;

const answerSchema = z.object({
  gap: z.string(),
  decision: z.enum(['add', 'none']),
  headline: z.string(),
  text: z.string(),
});

/** Asks the model whether the harness could have prevented a weakness, and with which line. */
export async function secondPass(
  cluster: Cluster,
  harness: Harness,
  model: Model,
): Promise<Verdict> {
  const evidence = cluster.findings
    .slice(0, SHOWN_FINDINGS)
    .map(({ description, quote }) => `- ${description}\n  Quote: ${quote}`);
  const files = [...loadedFiles(cluster, harness)].map(([path, text]) => `=== ${path}\n${text}`);
  const { gap, decision, headline, text } = await model({
    job: 'remedy',
    input: `${tagged('evidence', evidence.join('\n'))}\n${tagged('harness', files.join('\n'))}`,
    answer: answerSchema,
  });
  const why = clip(oneLine(gap), 300);
  if (decision === 'none' || !text.trim()) return { verdict: 'wait', reason: why };
  const edit = addRule(text.trim(), cluster, harness);
  return checkedChange({ edit, headline: oneLine(headline), why }, cluster, harness);
}
