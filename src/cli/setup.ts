// `init` sets a checkout up for uploads, and `doctor` checks that and the rest of the set-up.
import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { createAppAuth } from '@octokit/auth-app';
import { Octokit } from '@octokit/rest';
import { difference, uniq, uniqBy } from 'es-toolkit';
import { z } from 'zod';
import { type AsApp, checkApp, checkInstallation } from '../adapters/checks/app.ts';
import * as check from '../adapters/checks/check.ts';
import { type Check, note, ok, problem, unknown } from '../adapters/checks/check.ts';
import { checkToken } from '../adapters/checks/repository.ts';
import { patientFetch } from '../adapters/github/fetch.ts';
import type { Remote } from '../adapters/github/remote.ts';
import { loadCheckout, writeFiles } from '../adapters/local/checkout.ts';
import { discoverSessions } from '../adapters/local/discovery.ts';
import * as remotes from '../adapters/local/remotes.ts';
import * as state from '../adapters/local/state.ts';
import { TranscriptCache } from '../adapters/local/transcript-cache.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { callServer, firstOpenTarget } from '../adapters/server-client.ts';
import { environmentSchema } from '../app/settings.ts';
import { InputError, orInputError } from '../core/base/input-error.ts';
import { type Harness, WORKFLOW } from '../core/harness/harness.ts';
import * as wiring from '../core/harness/wiring.ts';
import type { HookedAgent } from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { answererFor, findVia, type ModelOptions } from './model.ts';
import { uploadNotice } from './privacy.ts';
import { checkpointSessions } from './sessions.ts';
import { type Options, paint, print, withFeedback, wrap } from './terminal.ts';

type Flags = Options & ModelOptions & { live?: boolean };

/** These need no file of their own, so nothing on this machine shows whether a teammate uses them. */
const USUAL_AGENTS: Format[] = ['claude-code', 'codex'];
const { GUARD_PATH, HOOKED_AGENTS, RULES_PATH, WIRING, isHooked } = wiring;
const COLOURS = { ok: 'green', problem: 'red', note: 'yellow', unknown: 'yellow' } as const;
const INIT = 'Run `harnessmith init`.';
const NOT_ON_PATH =
  '`harnessmith` is not on the PATH, so the hooks cannot run it. Install it globally.';
const NO_SERVER =
  'No server is in use, and `scan`, `run` and the Action need none. To join one, run `harnessmith login SERVER` and `harnessmith init`.';
const NO_MODEL = 'This machine has no model. Set ANTHROPIC_API_KEY, or log in to claude or codex.';
const checkSchema = z.object({ status: z.enum(check.STATUSES), message: z.string() });

export async function init({ repository, agent }: Options & { agent?: Format[] }): Promise<void> {
  const harness = await loadCheckout(repository);
  const agents = agent ?? uniq([...USUAL_AGENTS, ...(await agentsInUse(repository, harness))]);
  const files = new Map<string, string>();
  const lines = agents.map((it) => {
    if (!isHooked(it))
      return `${AGENT_NAMES[it]}: it runs no hook commands, so send its sessions with \`harnessmith upload\``;
    const [{ path }, text] = [WIRING[it], wiredSettings(harness, it)];
    if (text) files.set(path, text);
    return `${AGENT_NAMES[it]}: ${text ? 'added the hooks to' : 'the hooks are already in'} ${path}`;
  });
  const hasAdded = files.size > 0;
  if (harness.tree.has(RULES_PATH) && harness.configs.get(GUARD_PATH) !== harness.guard)
    files.set(GUARD_PATH, harness.guard);
  await writeFiles(repository, files);

  const others = agent ? '' : difference<Format>(HOOKED_AGENTS, agents).join(' ');
  const report = [
    files.has(GUARD_PATH) && `Wrote ${GUARD_PATH}, which enforces ${RULES_PATH}`,
    ...lines,
    others && `For a teammate on another agent: harnessmith init --agent ${others}`,
    agents.some(isHooked) && `\n${uploadNotice()}`,
    hasAdded && '\nCommit the change. Nothing is uploaded for a teammate who has not logged in.',
    files.has(WIRING.codex.path) &&
      'Codex asks each person to approve new hooks, and skips them until then.',
    !(await state.logins.get(state.LOGIN)) && 'Next, run `harnessmith login SERVER`.',
  ];
  console.log(report.filter(Boolean).join('\n'));
}

/** The agents that have files in the repository, or sessions on this machine or in its checkpoints. */
async function agentsInUse(repository: string, harness: Harness): Promise<Format[]> {
  const territory = await remotes.territoryOf(repository);
  const sessions = await withFeedback(async ({ show }) => {
    const [quiet, unkept] = [{ show, warnings: [] }, new TranscriptCache(territory, undefined)];
    const own = await discoverSessions(territory, quiet);
    if (!harness.settings.checkpoints.read) return own;
    return [...own, ...(await checkpointSessions(repository, unkept, quiet))];
  });
  const seen = [...sessions.map(({ format }) => format), ...wiring.agentsWithFiles(harness.tree)];
  return (Object.keys(AGENT_NAMES) as Format[]).filter((it) => it !== 'text' && seen.includes(it));
}

/** An agent's settings plus the upload hooks and any guard hooks. Undefined if none is missing. */
function wiredSettings({ configs, tree }: Harness, agent: HookedAgent): string | undefined {
  const { path } = WIRING[agent];
  const text = configs.get(path);
  if (text === undefined && tree.has(path))
    throw new InputError(`${path} is a link, or is not UTF-8.`);
  const guard = tree.has(RULES_PATH) ? wiring.guardHooks(agent) : [];
  const hooks = [...wiring.CAPTURE_HOOKS, ...guard];
  const wired = orInputError(() => wiring.withHooks(agent, hooks, text));
  if (wired instanceof InputError) throw new InputError(`${path}: ${wired.message}`);
  return wired === text ? undefined : wired;
}

export async function doctor(options: Flags): Promise<void> {
  const { repository } = options;
  const harness = await loadCheckout(repository);
  const agents = await agentsInUse(repository, harness);
  const login = await state.logins.get(state.LOGIN);
  const settings = HOOKED_AGENTS.map((it) => harness.configs.get(WIRING[it].path));
  const usesServer = login ?? settings.some((it) => it?.includes('harnessmith hook'));
  const all = usesServer ? await checkConnection(harness, agents, options) : [note(NO_SERVER)];
  if (options.live) {
    // Where the App opens the pull requests, `gh`'s token does not matter.
    const { APP_ID, PRIVATE_KEY, GH_TOKEN, GITHUB_TOKEN } = process.env;
    const usesToken = GH_TOKEN || GITHUB_TOKEN || !(login ?? (APP_ID && PRIVATE_KEY));
    await withFeedback(async ({ show }) => {
      show('Asking the model and GitHub');
      const tries = [tryModel(options), tryApp(options, login)];
      if (usesToken) tries.push(tryToken(harness, options));
      all.push(...(await Promise.all(tries.map((it) => it.catch(asProblem)))).flat());
    });
  }

  const checks = uniqBy(all, ({ message }) => message);
  if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
  const lines = checks.map(({ status, message }) =>
    wrap(message, status.padEnd(9)).replace(status, paint(COLOURS[status], status)),
  );
  print(options, { checks }, lines.join('\n'));
}

/** All that it takes for this machine's sessions to reach a server. */
async function checkConnection(harness: Harness, agents: Format[], flags: Flags): Promise<Check[]> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const isOnPath = folders.some((it) => existsSync(join(it, 'harnessmith')));
  const hooks = agents.map((it) => checkHooks(flags.repository, harness, it).catch(asProblem));
  const lacking = difference(USUAL_AGENTS, agents).map((it) =>
    note(`${AGENT_NAMES[it]} lacks the hooks. If a teammate uses it, run \`harnessmith init\`.`),
  );
  return [
    isOnPath ? ok('`harnessmith` is on the PATH.') : problem(NOT_ON_PATH),
    await checkLogin(flags).catch(asProblem),
    ...(await checkUploads()),
    ...(await Promise.all(hooks)),
    ...(agents.length === 0 ? [problem(`No agent has the hooks. ${INIT}`)] : lacking),
  ];
}

function asProblem(error: unknown): Check {
  if (error instanceof InputError) return problem(error.message);
  throw error;
}

async function checkLogin(options: Flags): Promise<Check> {
  const login = await state.logins.get(state.LOGIN);
  const advice = 'Run `harnessmith login SERVER`.';
  if (!login) return problem(`You are not logged in, so nothing is uploaded. ${advice}`);
  const { name, settingsFault } = await firstOpenTarget(login, await remotes.targetsFor(options));
  if (settingsFault) return problem(`Uploads wait until this is fixed: ${settingsFault}`);
  return ok(`${login.server} takes your uploads for ${name}.`);
}

async function checkUploads(): Promise<Check[]> {
  const last = await state.lastUploads.get(state.LAST_UPLOAD);
  const what = `This machine's last background upload, at ${last?.at},`;
  const outcome = last?.error ? note(`${what} failed: ${last.error}`) : ok(`${what} worked.`);
  const checks = last ? [outcome] : [];
  for (const key of await state.outbox.keys()) {
    const pending = await state.outbox.get(key);
    if (!pending) continue;
    const which = `Session ${pending.sessionId} of ${pending.root}, which ended at ${new Date(pending.endedAt).toISOString()},`;
    const why = (await state.outboxFaults.get(key)) ?? 'It has not been tried yet.';
    checks.push(note(`${which} waits to be uploaded. ${why} The next session's hook tries again.`));
  }
  return checks;
}

async function checkHooks(repository: string, harness: Harness, agent: Format): Promise<Check> {
  const name = AGENT_NAMES[agent];
  if (!isHooked(agent))
    return note(`${name} runs no hook commands. Send its sessions with \`harnessmith upload\`.`);
  if (wiredSettings(harness, agent)) return problem(`${name} lacks the hooks. ${INIT}`);
  const has = `${name} has the hooks, in ${WIRING[agent].path}.`;
  if (agent !== 'codex') return ok(has);
  // Codex keeps each approval under the hooks file's path and the event.
  const home = state.homeOf('CODEX_HOME', '.codex');
  const config = await readFile(join(home, 'config.toml'), 'utf8').catch(() => '');
  return config.includes(`${join(await realpath(repository), WIRING.codex.path)}:session_end:`)
    ? ok(has)
    : note(`${has} It skips them until you approve them: start \`codex\` here.`);
}

async function tryModel(options: Flags): Promise<Check[]> {
  const via = options.via ?? (modelSettingsOf(process.env) ? 'api' : await findVia());
  if (!via) return [note(NO_MODEL)];
  const modelId = options.modelId ?? ((via === 'api' && process.env.MODEL_ID) || undefined);
  const { model, name } = await answererFor(via, modelId, () => {}, check.PATIENCE_MS);
  const reader = process.env.GITHUB_ACTIONS ? 'public' : 'terminal';
  return [check.modelCheck(name, await check.ping(model), reader)];
}

/** With the App's credentials, or else through the server of the person's login. */
async function tryApp(options: Flags, login?: state.Login): Promise<Check[]> {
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

async function tryToken({ configs }: Harness, options: Flags): Promise<Check[]> {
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
