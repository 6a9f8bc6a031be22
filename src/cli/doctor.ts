import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { difference, uniqBy } from 'es-toolkit';
import { type Check, note, ok, problem } from '../adapters/checks/check.ts';
import { loadCheckout } from '../adapters/local/checkout.ts';
import * as remotes from '../adapters/local/remotes.ts';
import * as state from '../adapters/local/state.ts';
import { firstOpenTarget } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { type Harness, realPath } from '../core/harness/harness.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { paint, print, withFeedback, wrap } from './terminal.ts';
import { codexBytes, filesLoadedBy } from '../core/harness/loading.ts';
import { HOOKED_AGENTS, isHooked, WIRING } from '../core/harness/wiring.ts';
import { agentsInUse, USUAL_AGENTS, wiredSettings } from './init.ts';
import type { Flags } from './live.ts';

const COLOURS = { ok: 'green', problem: 'red', note: 'yellow', unknown: 'yellow' } as const;
const INIT = 'Run `harnessmith init`.';
const NOT_ON_PATH =
  '`harnessmith` is not on the PATH, so the hooks cannot run it. Install it globally.';
const NO_SERVER =
  'No server is in use, and `scan`, `run` and the Action need none. To join one, run `harnessmith login SERVER` and `harnessmith init`.';

export async function doctor(options: Flags): Promise<void> {
  const { repository } = options;
  const harness = await loadCheckout(repository);
  const agents = await agentsInUse(repository, harness);
  const login = await state.logins.get(state.LOGIN);
  const settings = HOOKED_AGENTS.map((it) => harness.configs.get(WIRING[it].path));
  const usesServer = login ?? settings.some((it) => it?.includes('harnessmith hook'));
  const all = usesServer ? await checkConnection(harness, agents, options) : [note(NO_SERVER)];
  all.push(...agents.flatMap((agent) => checkInstructions(repository, agent, harness) ?? []));
  if (options.live) {
    const { tryApp, tryModel, tryToken } = await import('./live.ts');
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

function checkInstructions(repository: string, agent: Format, harness: Harness): Check | undefined {
  const shared = realPath(harness, 'AGENTS.md');
  if (!shared) return undefined;
  const [loaded, text] = [filesLoadedBy(agent, harness), harness.files.get(shared) ?? ''];
  const [first = 'GEMINI.md'] = loaded;
  if (!loaded.some((path) => harness.files.get(path) === text)) {
    const line = `@${first.includes('/') ? '../' : ''}AGENTS.md`;
    const cure = agent === 'codex' ? `Remove ${first}.` : `Put the line \`${line}\` in ${first}.`;
    return problem(`${AGENT_NAMES[agent]} never loads AGENTS.md. ${cure}`);
  }
  const isFallback =
    agent === 'claude-code' && first === 'AGENTS.md' && !realPath(harness, 'CLAUDE.md');
  if (isFallback && existsSync(join(repository, 'CLAUDE.local.md')))
    return problem(
      'Your CLAUDE.local.md hides AGENTS.md from Claude Code. Put the line `@AGENTS.md` in CLAUDE.md.',
    );
  const limit = codexBytes(harness);
  if (agent === 'codex' && Buffer.byteLength(text) > limit)
    return problem(`Codex reads only the first ${Math.round(limit / 1024)} KiB of AGENTS.md.`);
  return ok(`${AGENT_NAMES[agent]} loads AGENTS.md.`);
}
