import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { difference, uniqBy } from 'es-toolkit';
import { type Check, note, ok, problem } from '../adapters/checks/check.ts';
import { loadCheckout } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { targetsFor } from '../adapters/local/remotes.ts';
import {
  LAST_UPLOAD,
  lastUploads,
  LOGIN,
  logins,
  outbox,
  outboxFaults,
} from '../adapters/local/state.ts';
import { firstOpenTarget } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { type Harness, realPath, WORKFLOW } from '../core/harness/harness.ts';
import { CODEX_BYTES, filesLoadedBy } from '../core/harness/loading.ts';
import { HOOKED_AGENTS, isHooked, WIRING } from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { agentsInUse, USUAL_AGENTS, wiredSettings } from './agents.ts';
import type { LiveOptions } from './live.ts';
import { paint, printJson, withFeedback, wrap } from './terminal.ts';

const COLOURS = { ok: 'green', problem: 'red', note: 'yellow', unknown: 'yellow' } as const;

export async function doctor(
  options: LiveOptions & { live?: boolean; json?: boolean },
): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const harness = await loadCheckout(repository);
  const agents = await agentsInUse(repository, harness);
  const hasHooks = HOOKED_AGENTS.some((it) =>
    harness.configs.get(WIRING[it].path)?.includes('harnessmith hook'),
  );
  const all =
    usesAction(harness) && !hasHooks && !(await logins.get(LOGIN))
      ? [note('This repository uses the Action, which needs no login and no upload hooks.')]
      : await checkConnection(repository, harness, agents, options);
  all.push(...agents.flatMap((agent) => checkInstructions(repository, agent, harness)));
  if (options.live) {
    const { tryApp, tryModel, tryToken } = await import('./live.ts');
    const tried = await withFeedback(({ show }) => {
      show('Asking the model and GitHub');
      const tries = [
        tryModel(options),
        tryApp(repository, options),
        tryToken(repository, usesAction(harness), options),
      ];
      return Promise.all(tries.map((it) => it.catch(asProblem)));
    });
    all.push(...tried.flat());
  }

  const checks = uniqBy(all, ({ message }) => message);
  if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
  if (options.json) return printJson({ checks });
  for (const { status, message } of checks)
    console.log(
      paint(COLOURS[status], status.padEnd(9)) + wrap(message, ' '.repeat(9)).trimStart(),
    );
}

function usesAction({ configs }: Harness): boolean {
  return [...configs].some(
    ([path, text]) => WORKFLOW.test(path) && /uses:.*\/harnessmith@/i.test(text),
  );
}

/** All that it takes for this machine's sessions to reach a server. */
async function checkConnection(
  repository: string,
  harness: Harness,
  agents: Format[],
  options: LiveOptions,
): Promise<Check[]> {
  const checks = [
    checkPath(),
    await checkLogin(repository, options).catch(asProblem),
    ...(await checkUploads()),
    ...(await Promise.all(
      agents.map((it) => checkHooks(repository, harness, it).catch(asProblem)),
    )),
  ];
  if (agents.length === 0)
    return [...checks, problem('No agent has the hooks. Run `harnessmith init`.')];
  const lacking = difference(USUAL_AGENTS, agents).map((it) =>
    note(`${AGENT_NAMES[it]} lacks the hooks. If a teammate uses it, run \`harnessmith init\`.`),
  );
  return [...checks, ...lacking];
}

function asProblem(error: unknown): Check {
  if (error instanceof InputError) return problem(error.message);
  throw error;
}

function checkPath(): Check {
  const isThere = process.env.PATH?.split(delimiter).some((folder) =>
    existsSync(join(folder, 'harnessmith')),
  );
  return isThere
    ? ok('`harnessmith` is on the PATH.')
    : problem('`harnessmith` is not on the PATH, so the hooks cannot run it. Install it globally.');
}

async function checkLogin(repository: string, options: LiveOptions): Promise<Check> {
  const login = await logins.get(LOGIN);
  if (!login)
    return problem(
      'You are not logged in, so nothing is uploaded. Run `harnessmith login SERVER`.',
    );
  const { name, settingsFault } = await firstOpenTarget(
    login,
    await targetsFor(repository, options),
  );
  if (settingsFault) return problem(`Uploads wait until this is fixed: ${settingsFault}`);
  return ok(`${login.server} takes your uploads for ${name}.`);
}

async function checkUploads(): Promise<Check[]> {
  const checks: Check[] = [];
  for (const key of await outbox.keys()) {
    const [pending, fault] = await Promise.all([outbox.get(key), outboxFaults.get(key)]);
    if (!pending) continue;
    const { sessionId, root, endedAt } = pending;
    const what = `Session ${sessionId} of ${root}, which ended at ${new Date(endedAt).toISOString()},`;
    const why = fault ?? 'It has not been tried yet.';
    checks.push(note(`${what} waits to be uploaded. ${why} The next session's hook tries again.`));
  }
  const last = await lastUploads.get(LAST_UPLOAD);
  if (!last) return checks;
  const what = `This machine's last background upload, at ${last.at},`;
  return [last.error ? note(`${what} failed: ${last.error}`) : ok(`${what} worked.`), ...checks];
}

async function checkHooks(repository: string, harness: Harness, agent: Format): Promise<Check> {
  const name = AGENT_NAMES[agent];
  if (!isHooked(agent))
    return note(`${name} runs no hook commands. Send its sessions with \`harnessmith upload\`.`);
  if (wiredSettings(harness, agent))
    return problem(`${name} lacks the hooks. Run \`harnessmith init\`.`);
  const has = `${name} has the hooks, in ${WIRING[agent].path}.`;
  return agent === 'codex' && !(await isApprovedInCodex(repository))
    ? note(`${has} It skips them until you approve them: start \`codex\` here.`)
    : ok(has);
}

/** Codex keeps each approval under the hooks file's path and the event. */
async function isApprovedInCodex(repository: string): Promise<boolean> {
  const home = process.env.CODEX_HOME || join(homedir(), '.codex');
  const config = await readFile(join(home, 'config.toml'), 'utf8').catch(() => '');
  return config.includes(`${join(await realpath(repository), WIRING.codex.path)}:session_end:`);
}

function checkInstructions(repository: string, agent: Format, harness: Harness): Check[] {
  const shared = realPath(harness, 'AGENTS.md');
  if (!shared) return [];
  const loaded = filesLoadedBy(agent, harness);
  const text = harness.files.get(shared) ?? '';
  if (!loaded.some((path) => harness.files.get(path) === text)) {
    const [instead = 'GEMINI.md'] = loaded;
    const cure =
      agent === 'codex'
        ? `Remove ${instead}.`
        : `Put the line \`@${instead.includes('/') ? '../' : ''}AGENTS.md\` in ${instead}.`;
    return [problem(`${AGENT_NAMES[agent]} never loads AGENTS.md. ${cure}`)];
  }
  if (
    agent === 'claude-code' &&
    loaded[0] === 'AGENTS.md' &&
    !realPath(harness, 'CLAUDE.md') &&
    existsSync(join(repository, 'CLAUDE.local.md'))
  ) {
    return [
      problem(
        'Your CLAUDE.local.md hides AGENTS.md from Claude Code. Put the line `@AGENTS.md` in CLAUDE.md.',
      ),
    ];
  }
  const isCut = agent === 'codex' && Buffer.byteLength(text) > CODEX_BYTES;
  return [
    isCut
      ? problem('Codex reads only the first 32 KiB of AGENTS.md.')
      : ok(`${AGENT_NAMES[agent]} loads AGENTS.md.`),
  ];
}
