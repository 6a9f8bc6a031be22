// The commands that only send the server one request.
import { z, type ZodType } from 'zod';
import { targetsOf } from '../adapters/local/remotes.ts';
import { LOGIN, logins, READ_LOGIN } from '../adapters/local/state.ts';
import * as client from '../adapters/server-client.ts';
import type { Reply } from '../core/ask/history.ts';
import type { QueryName } from '../core/ask/queries.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { markdownAsText, type Options, print } from './terminal.ts';

type Flags = Options & { server?: string; name?: string; model?: boolean };
export type Asked = { name: QueryName; input: object; paths: string[] };

const text = z.string();
const row = z.object({ job: text, repositoryId: text, rounds: z.number(), error: text, at: text });
const report = z.looseObject({ text });

/** With ADMIN_TOKEN. */
async function asOperator({ server }: Flags): Promise<client.Connection> {
  const token = process.env.ADMIN_TOKEN;
  const address = server ?? (await logins.get(LOGIN))?.server;
  if (!token) throw new InputError("Set ADMIN_TOKEN to the server's.");
  if (!address) throw new InputError('Name the server with --server.');
  return { server: client.serverUrl(address), token };
}

/** With the login for reading, unless `flags` or the environment speak for the operator. */
async function asReader(flags?: Flags): Promise<client.Connection> {
  if (flags && (process.env.ADMIN_TOKEN || flags.server)) return asOperator(flags);
  const login = await logins.get(READ_LOGIN);
  if (!login) throw new InputError('Run `harnessmith login SERVER --read` first.');
  return login;
}

async function manage<T>(flags: Flags, route: string, form: ZodType<T>, body?: object): Promise<T> {
  return client.callServer(await asOperator(flags), route, form, body);
}

async function targetOf(connection: client.Connection, { to, repository }: Flags): Promise<string> {
  return (await client.firstOpenTarget(connection, to ? [to] : await targetsOf(repository))).name;
}

/** One of the history's queries. */
export async function askServer({ name, input, paths }: Asked, flags: Flags): Promise<Reply> {
  if (paths.length > 0 || flags.model)
    throw new InputError('--remote takes no transcripts and no --model.');
  const login = await asReader();
  const route = `POST /repos/${await targetOf(login, flags)}/history/${name}`;
  return client.callServer(login, route, z.object({ text, data: z.looseObject({}) }), input);
}

export async function showOwner(owner: string, paths: string[], flags: Flags): Promise<void> {
  if (paths.length > 0) throw new InputError('--owner takes no transcripts.');
  const route = `GET /owners/${owner}/status`;
  const answer = await client.callServer(await asReader(flags), route, report);
  print(flags, answer, markdownAsText(answer.text));
}

export async function showSaved(flags: Flags): Promise<void> {
  const answer = await manage(flags, 'GET /saved', report);
  print(flags, answer, markdownAsText(answer.text));
}

export async function forget(id: string, flags: Flags): Promise<void> {
  const reader = await asReader(flags);
  const route = `DELETE /repos/${await targetOf(reader, flags)}/sessions/${encodeURIComponent(id)}`;
  const { deleted } = await client.callServer(reader, route, z.object({ deleted: text.array() }));
  const subagents = deleted.length > 1 ? ` and ${plural(deleted.length - 1, 'subagent')}` : '';
  const done = `Deleted ${deleted[0]}${subagents} from the server.`;
  print(flags, { deleted }, `${done} What has been quoted on GitHub stays there.`);
}

export async function issueToken(name: string, flags: Flags): Promise<void> {
  const answer = z.object({ id: text, token: text });
  const issued = await manage(flags, `POST /repos/${name}/tokens`, answer, { name: flags.name });
  if (!flags.json)
    console.error(`Token ${issued.id} can only upload to ${name}. It is not shown again.`);
  print(flags, issued, issued.token);
}

export async function listTokens(name: string, flags: Flags): Promise<void> {
  const answer = z.object({ tokens: z.object({ id: text, name: text, createdAt: text }).array() });
  const { tokens } = await manage(flags, `GET /repos/${name}/tokens`, answer);
  const rows = tokens.map((it) => `${it.id}  ${it.createdAt.slice(0, 10)}  ${it.name}`);
  print(flags, { tokens }, rows.join('\n') || `${name} has no tokens.`);
}

export async function revokeToken(name: string, id: string, flags: Flags): Promise<void> {
  await manage(flags, `DELETE /repos/${name}/tokens/${encodeURIComponent(id)}`, z.object({}));
  console.log(`Token ${id} is revoked.`);
}

export async function listJobs(flags: Flags): Promise<void> {
  const { jobs } = await manage(flags, 'GET /jobs', z.object({ jobs: row.array() }));
  const rows = jobs.map((it) => `${it.job}  ${it.at.slice(0, 16)}  ${it.error}`);
  const table = rows.map((it) => it.replace(/\p{C}/gu, ' ')).join('\n');
  print(flags, { jobs }, table || 'No job is parked.');
}

export async function retryJobs(job: string | undefined, flags: Flags): Promise<void> {
  const answer = z.object({ retried: text.array() });
  const { retried } = await manage(flags, 'POST /jobs/retry', answer, { job });
  print(flags, { retried }, `Queued ${plural(retried.length, 'job')} again.`);
}
