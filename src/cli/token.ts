import { z } from 'zod';
import { LOGIN, logins } from '../adapters/local/state.ts';
import { callServer, type Connection, serverUrl } from '../adapters/server-client.ts';
import { InputError } from '../core/input-error.ts';
import { printJson } from './terminal.ts';

export type TokenOptions = { server?: string; name?: string; json?: boolean };

const listSchema = z.object({
  tokens: z.array(z.object({ id: z.string(), name: z.string(), createdAt: z.string() })),
});

export async function issue(repository: string, options: TokenOptions): Promise<void> {
  const answer = z.object({ id: z.string(), token: z.string() });
  const issued = await callServer(
    await asOperator(options),
    `POST /repos/${repository}/tokens`,
    answer,
    { name: options.name },
  );
  if (options.json) return printJson(issued);
  console.error(`Token ${issued.id} can only upload to ${repository}. It is not shown again.`);
  console.log(issued.token);
}

export async function list(repository: string, options: TokenOptions): Promise<void> {
  const { tokens } = await callServer(
    await asOperator(options),
    `GET /repos/${repository}/tokens`,
    listSchema,
  );
  if (options.json) return printJson({ tokens });
  const rows = tokens.map(({ id, name, createdAt }) => `${id}  ${createdAt.slice(0, 10)}  ${name}`);
  console.log(rows.join('\n') || `${repository} has no tokens.`);
}

export async function revoke(repository: string, id: string, options: TokenOptions): Promise<void> {
  const route = `DELETE /repos/${repository}/tokens/${encodeURIComponent(id)}`;
  await callServer(await asOperator(options), route, z.object({}));
  console.log(`Token ${id} is revoked.`);
}

async function asOperator(options: TokenOptions): Promise<Connection> {
  const token = process.env.ADMIN_TOKEN;
  const address = options.server ?? (await logins.get(LOGIN))?.server;
  if (!token) throw new InputError("Set ADMIN_TOKEN to the server's.");
  if (!address) throw new InputError('Name the server with --server.');
  return { server: serverUrl(address), token };
}
