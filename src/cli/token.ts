import { z } from 'zod';
import { callServer } from '../adapters/server-client.ts';
import { asOperator, type OperatorOptions } from './operator.ts';
import { printJson } from './terminal.ts';

type TokenOptions = OperatorOptions & { name?: string };

const listSchema = z.object({
  tokens: z.array(z.object({ id: z.string(), name: z.string(), createdAt: z.string() })),
});

export async function issue(repository: string, options: TokenOptions): Promise<void> {
  const answer = z.object({ id: z.string(), token: z.string() });
  const route = `POST /repos/${repository}/tokens`;
  const issued = await callServer(await asOperator(options), route, answer, { name: options.name });
  if (options.json) return printJson(issued);
  console.error(`Token ${issued.id} can only upload to ${repository}. It is not shown again.`);
  console.log(issued.token);
}

export async function list(repository: string, options: TokenOptions): Promise<void> {
  const route = `GET /repos/${repository}/tokens`;
  const { tokens } = await callServer(await asOperator(options), route, listSchema);
  if (options.json) return printJson({ tokens });
  const rows = tokens.map(({ id, name, createdAt }) => `${id}  ${createdAt.slice(0, 10)}  ${name}`);
  console.log(rows.join('\n') || `${repository} has no tokens.`);
}

export async function revoke(repository: string, id: string, options: TokenOptions): Promise<void> {
  const route = `DELETE /repos/${repository}/tokens/${encodeURIComponent(id)}`;
  await callServer(await asOperator(options), route, z.object({}));
  console.log(`Token ${id} is revoked.`);
}
