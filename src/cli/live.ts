// What `doctor --live` tries for real.
import { createAppAuth } from '@octokit/auth-app';
import { Octokit } from '@octokit/rest';
import { z } from 'zod';
import { type AsApp, checkApp, checkInstallation } from '../adapters/checks/app.ts';
import * as check from '../adapters/checks/check.ts';
import { type Check, note, unknown } from '../adapters/checks/check.ts';
import { checkToken } from '../adapters/checks/repository.ts';
import { patientFetch } from '../adapters/github/fetch.ts';
import type { Remote } from '../adapters/github/remote.ts';
import * as remotes from '../adapters/local/remotes.ts';
import * as state from '../adapters/local/state.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { callServer, firstOpenTarget } from '../adapters/server-client.ts';
import { environmentSchema } from '../app/settings.ts';
import { InputError } from '../core/base/input-error.ts';
import { type Harness, WORKFLOW } from '../core/harness/harness.ts';
import { answererFor, findVia, type ModelOptions } from './model.ts';
import { type Options } from './terminal.ts';

export type Flags = Options & ModelOptions & { live?: boolean };

const NO_MODEL = 'This machine has no model. Set ANTHROPIC_API_KEY, or log in to claude or codex.';
const checkSchema = z.object({ status: z.enum(check.STATUSES), message: z.string() });

export async function tryModel(options: Flags): Promise<Check[]> {
  const via = options.via ?? (modelSettingsOf(process.env) ? 'api' : await findVia());
  if (!via) return [note(NO_MODEL)];
  const modelId = options.modelId ?? ((via === 'api' && process.env.MODEL_ID) || undefined);
  const { model, name } = await answererFor(via, modelId, () => {}, check.PATIENCE_MS);
  const reader = process.env.GITHUB_ACTIONS ? 'public' : 'terminal';
  return [check.modelCheck(name, await check.ping(model), reader)];
}

/** With the App's credentials, or else through the server of the person's login. */
export async function tryApp(options: Flags, login?: state.Login): Promise<Check[]> {
  const asApp = appInEnvironment();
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
  const { name } = await firstOpenTarget(login, await remotes.targetsFor(options));
  const answer = z.object({ checks: checkSchema.array() });
  return (await callServer(login, `GET /repos/${name}/checks`, answer)).checks;
}

export async function tryToken({ configs }: Harness, options: Flags): Promise<Check[]> {
  const auth = await remotes.githubToken();
  if (!auth)
    return [unknown(`What \`run\` and the Action need was not checked. ${remotes.NO_TOKEN}`)];
  const workflows = [...configs].filter(([path]) => WORKFLOW.test(path));
  const hasWorkflow = workflows.some(([, text]) => /uses:.*\/harnessmith@/i.test(text));
  return checkToken({ octokit: connect({ auth }), repo: await repoOf(options) }, hasWorkflow);
}

async function repoOf(options: Flags): Promise<Remote['repo']> {
  const [name = ''] = remotes.namesOf(await remotes.targetsFor(options));
  const [owner = '', repo = ''] = name.split('/');
  return { owner, repo };
}

function appInEnvironment(): AsApp | undefined {
  if (!process.env.APP_ID || !process.env.PRIVATE_KEY) return undefined;
  const schema = environmentSchema.pick({ APP_ID: true, PRIVATE_KEY: true });
  const { data, error } = schema.safeParse(process.env);
  if (error) throw new InputError(`${error.issues[0]?.path.join()}: ${error.issues[0]?.message}.`);
  const app = { appId: data.APP_ID, privateKey: data.PRIVATE_KEY };
  return async (id) =>
    connect({ authStrategy: createAppAuth, auth: id ? { ...app, installationId: id } : app });
}

function connect(credentials: object): Remote['octokit'] {
  return new Octokit({
    ...credentials,
    baseUrl: remotes.githubApiUrl(),
    request: { fetch: patientFetch(200), signal: AbortSignal.timeout(check.PATIENCE_MS) },
    log: { debug() {}, info() {}, warn() {}, error() {} },
  });
}
