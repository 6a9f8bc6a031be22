import { LOGIN, logins } from '../adapters/local/state.ts';
import { type Connection, serverUrl } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';

export type OperatorOptions = { server?: string; json?: boolean };

export async function asOperator(options: OperatorOptions): Promise<Connection> {
  const token = process.env.ADMIN_TOKEN;
  const address = options.server ?? (await logins.get(LOGIN))?.server;
  if (!token) throw new InputError("Set ADMIN_TOKEN to the server's.");
  if (!address) throw new InputError('Name the server with --server.');
  return { server: serverUrl(address), token };
}
