import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { type Login, LOGIN, logins, outbox, READ_LOGIN } from '../adapters/local/state.ts';
import { callServer, ServerError, serverUrl } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { uploadNotice } from './privacy.ts';
import { warn } from './terminal.ts';

type Flags = { withToken?: boolean; read?: boolean; force?: boolean };

// GitHub's code lasts this long.
const PATIENCE_MS = 15 * 60 * 1000;

const codes = { deviceCode: z.string(), userCode: z.string() };
const startSchema = z.object({ ...codes, url: z.url(), intervalSeconds: z.number() });
const pollSchema = z.union([
  z.object({ status: z.literal('done'), token: z.string(), login: z.string() }),
  z.object({ status: z.enum(['pending', 'slow-down']) }),
]);

export async function login(address: string, options: Flags): Promise<void> {
  const server = serverUrl(address);
  if (!options.read) console.log(`${uploadNotice()}\n`);
  const current = await (options.withToken ? fromInput(server) : fromGitHub(server, options.read));
  const slot = options.read ? READ_LOGIN : LOGIN;
  const previous = await logins.get(slot);
  await logins.put(slot, current);
  const explain = (error: Error): void =>
    warn(`The earlier token was not revoked: ${error.message}`);
  if (previous && previous.token !== current.token) await revoke(previous).catch(explain);
  // Uploads that were waiting for one server must not go to another.
  if (previous && previous.server !== server && !options.read) await outbox.clear();
  const [as, may] = [current.user ? ` as ${current.user}` : '', options.read ? 'read' : 'upload'];
  console.log(`Logged in to ${server}${as}. The token can only ${may}.`);
}

export async function logout({ force }: Flags): Promise<void> {
  const slots = (await logins.keys()).filter((key) => key === LOGIN || key === READ_LOGIN);
  if (slots.length === 0) console.log('You are not logged in.');
  function unlessForced({ message }: Error): false {
    if (force) return false;
    const advice = 'Try again, or forget it with --force.';
    throw new InputError(`${message} The token is still valid. ${advice}`);
  }
  for (const slot of slots) {
    const current = await logins.get(slot);
    const wasRevoked = current && (await revoke(current).catch(unlessForced));
    await logins.remove(slot);
    if (slot === LOGIN) await outbox.clear();
    const token = slot === LOGIN ? 'token' : 'reading token';
    const fate = wasRevoked ? 'revoked' : 'forgotten here, but was not revoked';
    if (current) console.log(`Logged out of ${current.server}. The ${token} is ${fate}.`);
  }
}

async function fromGitHub(server: string, read?: boolean): Promise<Login> {
  const start = await callServer({ server }, 'POST /login', startSchema);
  console.log(`Open ${start.url} and enter the code ${start.userCode}`);
  let seconds = start.intervalSeconds;
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
    await setTimeout(seconds * 1000);
    const body = { deviceCode: start.deviceCode, read };
    const polled = callServer({ server }, 'POST /login/token', pollSchema, body);
    const answer = await polled.catch((error: unknown) => {
      if (!(error instanceof ServerError && error.isTemporary)) throw error;
    });
    if (answer?.status === 'done') return { server, token: answer.token, user: answer.login };
    if (answer?.status !== 'pending') seconds += 5;
  }
  throw new InputError('The code has expired. Log in again.');
}

async function fromInput(server: string): Promise<Login> {
  const token = (await text(process.stdin)).trim();
  // The operator's own token can do more than upload, so hooks must not hold it.
  if (/^hsm_[\w-]+$/.test(token)) return { server, token };
  throw new InputError('Standard input holds no token from `harnessmith token issue`.');
}

async function revoke(connection: Login): Promise<boolean> {
  const answer = z.object({ revoked: z.boolean() });
  return (await callServer(connection, 'DELETE /login', answer)).revoked;
}
