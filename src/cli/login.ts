import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { type Login, LOGIN, logins, outbox, READ_LOGIN } from '../adapters/local/state.ts';
import { callServer, ServerError, serverUrl } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { uploadNotice } from './privacy.ts';
import { warn } from './terminal.ts';

// GitHub's code lasts this long.
const PATIENCE_MS = 15 * 60 * 1000;

const startSchema = z.object({
  deviceCode: z.string(),
  userCode: z.string(),
  url: z.url(),
  intervalSeconds: z.number(),
});
const pollSchema = z.union([
  z.object({ status: z.literal('done'), token: z.string(), login: z.string() }),
  z.object({ status: z.enum(['pending', 'slow-down']) }),
]);

export async function login(
  address: string,
  options: { withToken?: boolean; read?: boolean },
): Promise<void> {
  const server = serverUrl(address);
  if (!options.read) console.log(`${uploadNotice()}\n`);
  const current = options.withToken
    ? { server, token: await tokenFromInput() }
    : await throughGitHub(server, options.read);
  const slot = options.read ? READ_LOGIN : LOGIN;
  const previous = await logins.get(slot);
  await logins.put(slot, current);
  if (previous && previous.token !== current.token) {
    await revoke(previous).catch((error: Error) =>
      warn(`The earlier token was not revoked: ${error.message}`),
    );
  }
  if (previous && previous.server !== server && !options.read) await emptyOutbox();
  console.log(
    `Logged in to ${server}${'user' in current ? ` as ${current.user}` : ''}. The token can only ${options.read ? 'read' : 'upload'}.`,
  );
}

export async function logout(options: { force?: boolean }): Promise<void> {
  const slots = (await logins.keys()).filter((key) => key === LOGIN || key === READ_LOGIN);
  if (slots.length === 0) console.log('You are not logged in.');
  for (const slot of slots) await leave(slot, options);
}

async function leave(slot: string, options: { force?: boolean }): Promise<void> {
  const current = await logins.get(slot);
  if (!current) return logins.remove(slot);
  const wasRevoked = await revoke(current).catch((error: Error) => {
    if (options.force) return false;
    throw new InputError(
      `${error.message} The token is still valid. Try again, or forget it with --force.`,
    );
  });
  await logins.remove(slot);
  if (slot === LOGIN) await emptyOutbox();
  console.log(
    `Logged out of ${current.server}. The ${slot === LOGIN ? '' : 'reading '}token is ${wasRevoked ? 'revoked' : 'forgotten here, but was not revoked'}.`,
  );
}

async function throughGitHub(server: string, read?: boolean): Promise<Login> {
  const start = await callServer({ server }, 'POST /login', startSchema);
  console.log(`Open ${start.url} and enter the code ${start.userCode}`);
  let seconds = start.intervalSeconds;
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
    await setTimeout(seconds * 1000);
    const answer = await callServer({ server }, 'POST /login/token', pollSchema, {
      deviceCode: start.deviceCode,
      read,
    }).catch((error: unknown) => {
      if (error instanceof ServerError && error.isTemporary)
        return { status: 'slow-down' as const };
      throw error;
    });
    if (answer.status === 'done') return { server, token: answer.token, user: answer.login };
    if (answer.status === 'slow-down') seconds += 5;
  }
  throw new InputError('The code has expired. Log in again.');
}

async function tokenFromInput(): Promise<string> {
  const token = (await text(process.stdin)).trim();
  // The operator's own token can do more than upload, so hooks must not hold it.
  if (!/^hsm_[\w-]+$/.test(token))
    throw new InputError('Standard input holds no token from `harnessmith token issue`.');
  return token;
}

async function revoke(connection: Login): Promise<boolean> {
  return (await callServer(connection, 'DELETE /login', z.object({ revoked: z.boolean() })))
    .revoked;
}

/** Uploads that were waiting for one server must not go to another. */
async function emptyOutbox(): Promise<void> {
  for (const key of await outbox.keys()) await outbox.remove(key);
}
