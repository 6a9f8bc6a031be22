import { z } from 'zod';
import { LOGIN, logins, READ_LOGIN } from '../adapters/local/state.ts';
import { callServer, type Connection, serverUrl } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { markdownAsText } from './markdown.ts';
import { printJson } from './terminal.ts';

export type OperatorOptions = { server?: string; name?: string; json?: boolean };

const tokenSchema = z.object({ id: z.string(), name: z.string(), createdAt: z.string() });
const jobSchema = z.object({
  job: z.string(),
  repositoryId: z.string(),
  rounds: z.number(),
  error: z.string(),
  at: z.string(),
});

export async function asOperator(options: OperatorOptions): Promise<Connection> {
  const token = process.env.ADMIN_TOKEN;
  const address = options.server ?? (await logins.get(LOGIN))?.server;
  if (!token) throw new InputError("Set ADMIN_TOKEN to the server's.");
  if (!address) throw new InputError('Name the server with --server.');
  return { server: serverUrl(address), token };
}

export async function readingLogin(): Promise<Connection> {
  const login = await logins.get(READ_LOGIN);
  if (!login) throw new InputError('Run `harnessmith login SERVER --read` first.');
  return login;
}

export function asOperatorOrReader(options: OperatorOptions): Promise<Connection> {
  return process.env.ADMIN_TOKEN || options.server ? asOperator(options) : readingLogin();
}

export async function issueToken(repository: string, options: OperatorOptions): Promise<void> {
  const answer = z.object({ id: z.string(), token: z.string() });
  const route = `POST /repos/${repository}/tokens`;
  const issued = await callServer(await asOperator(options), route, answer, { name: options.name });
  if (options.json) return printJson(issued);
  console.error(`Token ${issued.id} can only upload to ${repository}. It is not shown again.`);
  console.log(issued.token);
}

export async function listTokens(repository: string, options: OperatorOptions): Promise<void> {
  const route = `GET /repos/${repository}/tokens`;
  const answer = z.object({ tokens: z.array(tokenSchema) });
  const { tokens } = await callServer(await asOperator(options), route, answer);
  if (options.json) return printJson({ tokens });
  const rows = tokens.map(({ id, name, createdAt }) => `${id}  ${createdAt.slice(0, 10)}  ${name}`);
  console.log(rows.join('\n') || `${repository} has no tokens.`);
}

export async function revokeToken(
  repository: string,
  id: string,
  options: OperatorOptions,
): Promise<void> {
  const route = `DELETE /repos/${repository}/tokens/${encodeURIComponent(id)}`;
  await callServer(await asOperator(options), route, z.object({}));
  console.log(`Token ${id} is revoked.`);
}

export async function showSaved(options: OperatorOptions): Promise<void> {
  await show(await asOperator(options), 'GET /saved', options);
}

export async function showOwner(
  owner: string,
  paths: string[],
  options: OperatorOptions,
): Promise<void> {
  if (paths.length > 0) throw new InputError('--owner takes no transcripts.');
  await show(await asOperatorOrReader(options), `GET /owners/${owner}/status`, options);
}

async function show(
  connection: Connection,
  route: string,
  { json }: OperatorOptions,
): Promise<void> {
  const answer = await callServer(connection, route, z.looseObject({ text: z.string() }));
  if (json) return printJson(answer);
  console.log(markdownAsText(answer.text));
}

export async function listJobs(options: OperatorOptions): Promise<void> {
  const answer = z.object({ jobs: z.array(jobSchema) });
  const { jobs } = await callServer(await asOperator(options), 'GET /jobs', answer);
  if (options.json) return printJson({ jobs });
  const rows = jobs.map(
    ({ job, at, error }) => `${job}  ${at.slice(0, 16)}  ${error.replace(/\p{C}/gu, ' ')}`,
  );
  console.log(rows.join('\n') || 'No job is parked.');
}

export async function retryJobs(job: string | undefined, options: OperatorOptions): Promise<void> {
  const answer = z.object({ retried: z.array(z.string()) });
  const result = await callServer(await asOperator(options), 'POST /jobs/retry', answer, { job });
  if (options.json) return printJson(result);
  console.log(`Queued ${plural(result.retried.length, 'job')} again.`);
}
