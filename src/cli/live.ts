import { createAppAuth } from '@octokit/auth-app';
import { Octokit } from '@octokit/rest';
import { z } from 'zod';
import { type AsApp, checkApp, checkInstallation } from '../adapters/checks/app.ts';
import {
  type Check,
  modelCheck,
  note,
  PATIENCE_MS,
  ping,
  STATUSES,
  unknown,
} from '../adapters/checks/check.ts';
import { checkToken } from '../adapters/checks/token.ts';
import { patientFetch } from '../adapters/github/fetch.ts';
import type { Remote } from '../adapters/github/remote.ts';
import { namesOf, targetsFor } from '../adapters/local/remotes.ts';
import { LOGIN, logins } from '../adapters/local/state.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { callServer, firstOpenTarget } from '../adapters/server-client.ts';
import { environmentSchema } from '../app/settings.ts';
import { InputError } from '../core/base/input-error.ts';
import { answererFor, findVia, type Via } from './answerer.ts';
import { githubApiUrl, githubToken, NO_TOKEN } from './github-token.ts';
import type { Options } from './usage/usage.ts';

export type LiveOptions = Options & { via?: Via; modelId?: string };

const NO_MODEL = 'This machine has no model. Set ANTHROPIC_API_KEY, or log in to claude or codex.';
const checkSchema = z.object({ status: z.enum(STATUSES), message: z.string() });

export async function tryModel(options: LiveOptions): Promise<Check[]> {
  const via = options.via ?? (modelSettingsOf(process.env) ? 'api' : await findVia());
  if (!via) return [note(NO_MODEL)];
  const modelId = options.modelId ?? ((via === 'api' && process.env.MODEL_ID) || undefined);
  const { model, name } = await answererFor(via, modelId, () => {}, PATIENCE_MS);
  return [modelCheck(name, await ping(model), process.env.GITHUB_ACTIONS ? 'public' : 'terminal')];
}

/** With the App's credentials, or else through the server of the person's login. */
export async function tryApp(options: LiveOptions): Promise<Check[]> {
  const [asApp, login] = [appInEnvironment(), await logins.get(LOGIN)];
  if (asApp) {
    // An operator may be in no checkout.
    const ofRepository = await repoOf(options).then(
      (repo) => checkInstallation(asApp, repo),
      ({ message }: Error) => [unknown(`No repository was checked. ${message}`)],
    );
    return [...(await checkApp(asApp)), ...ofRepository];
  }
  if (!login)
    return [unknown('The App was not checked. That takes a login, or APP_ID and PRIVATE_KEY.')];
  const { name } = await firstOpenTarget(login, await targetsFor(options.repository, options));
  const answer = z.object({ checks: checkSchema.array() });
  return (await callServer(login, `GET /repos/${name}/checks`, answer)).checks;
}

/** Where the App opens the pull requests, `gh`'s token does not matter. */
export async function tryToken(hasWorkflow: boolean, options: LiveOptions): Promise<Check[]> {
  const { APP_ID, PRIVATE_KEY, GH_TOKEN, GITHUB_TOKEN } = process.env;
  if (!GH_TOKEN && !GITHUB_TOKEN && ((APP_ID && PRIVATE_KEY) || (await logins.get(LOGIN))))
    return [];
  const auth = await githubToken();
  if (!auth) return [unknown(`What \`run\` and the Action need was not checked. ${NO_TOKEN}`)];
  return checkToken({ octokit: connect({ auth }), repo: await repoOf(options) }, hasWorkflow);
}

async function repoOf(options: LiveOptions): Promise<Remote['repo']> {
  const [name = ''] = namesOf(await targetsFor(options.repository, options));
  const [owner = '', repo = ''] = name.split('/');
  return { owner, repo };
}

function appInEnvironment(): AsApp | undefined {
  if (!process.env.APP_ID || !process.env.PRIVATE_KEY) return undefined;
  const schema = environmentSchema.pick({ APP_ID: true, PRIVATE_KEY: true });
  const { data, error } = schema.safeParse(process.env);
  if (error) throw new InputError(`${error.issues[0]?.path.join()}: ${error.issues[0]?.message}.`);
  const app = { appId: data.APP_ID, privateKey: data.PRIVATE_KEY };
  return async (installationId) =>
    connect({
      authStrategy: createAppAuth,
      auth: installationId ? { ...app, installationId } : app,
    });
}

function connect(credentials: object): Remote['octokit'] {
  return new Octokit({
    ...credentials,
    baseUrl: githubApiUrl(),
    request: { fetch: patientFetch(200), signal: AbortSignal.timeout(PATIENCE_MS) },
    log: { debug() {}, info() {}, warn() {}, error() {} },
  });
}
