import { z } from 'zod';
import { callServer } from '../adapters/server-client.ts';
import { plural } from '../core/base/text.ts';
import { asOperator, type OperatorOptions } from './operator.ts';
import { printJson } from './terminal.ts';

const retrySchema = z.object({ retried: z.array(z.string()) });
const listSchema = z.object({
  jobs: z.array(
    z.object({
      job: z.string(),
      repositoryId: z.string(),
      rounds: z.number(),
      error: z.string(),
      at: z.string(),
    }),
  ),
});

export async function list(options: OperatorOptions): Promise<void> {
  const { jobs } = await callServer(await asOperator(options), 'GET /jobs', listSchema);
  if (options.json) return printJson({ jobs });
  const rows = jobs.map(
    ({ job, at, error }) => `${job}  ${at.slice(0, 16)}  ${error.replace(/\p{C}/gu, ' ')}`,
  );
  console.log(rows.join('\n') || 'No job is parked.');
}

export async function retry(job: string | undefined, options: OperatorOptions): Promise<void> {
  const answer = await callServer(await asOperator(options), 'POST /jobs/retry', retrySchema, {
    job,
  });
  if (options.json) return printJson(answer);
  console.log(`Queued ${plural(answer.retried.length, 'job')} again.`);
}
