import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { loadCheckout } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { targetsOf } from '../adapters/local/remotes.ts';
import { LAST_UPLOAD, lastUploads, LOGIN, logins, outbox } from '../adapters/local/state.ts';
import { firstOpenTarget } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { type Harness, realPath } from '../core/harness/harness.ts';
import { CODEX_BYTES, filesLoadedBy } from '../core/harness/loading.ts';
import { isHooked, WIRING } from '../core/harness/wiring.ts';
import { AGENT_NAMES, type Format } from '../core/sessions/session.ts';
import { agentsInUse, wiredSettings } from './agents.ts';
import { paint, printJson, wrap } from './terminal.ts';

type Check = { status: 'ok' | 'problem' | 'note'; message: string };
const ok = (message: string): Check => ({ status: 'ok', message });
const problem = (message: string): Check => ({ status: 'problem', message });
const note = (message: string): Check => ({ status: 'note', message });
const COLOURS = { ok: 'green', problem: 'red', note: 'yellow' } as const;

export async function doctor(options: { repo?: string; json?: boolean }): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const harness = await loadCheckout(repository);
  const agents = await agentsInUse(repository, harness);
  const checks = [
    checkPath(),
    await checkLogin(repository).catch(asProblem),
    ...(await checkUploads()),
  ];
  if (agents.length === 0)
    checks.push(problem('No agent shows in this repository. Run `harnessmith init --agent NAME`.'));
  for (const agent of agents)
    checks.push(
      await checkHooks(harness, agent).catch(asProblem),
      ...checkInstructions(repository, agent, harness),
    );

  if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
  if (options.json) return printJson({ checks });
  for (const { status, message } of checks)
    console.log(
      paint(COLOURS[status], status.padEnd(9)) + wrap(message, ' '.repeat(9)).trimStart(),
    );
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

async function checkLogin(repository: string): Promise<Check> {
  const login = await logins.get(LOGIN);
  if (!login)
    return problem(
      'You are not logged in, so nothing is uploaded. Run `harnessmith login SERVER`.',
    );
  const { name, settingsFault } = await firstOpenTarget(login, await targetsOf(repository));
  if (settingsFault) return problem(`Uploads wait until this is fixed: ${settingsFault}`);
  return ok(`${login.server} takes your uploads for ${name}.`);
}

async function checkUploads(): Promise<Check[]> {
  const [last, waiting] = await Promise.all([lastUploads.get(LAST_UPLOAD), outbox.keys()]);
  const backlog = `The outbox holds ${plural(waiting.length, 'session')}. The next session's hook tries again.`;
  const checks = waiting.length > 0 ? [note(backlog)] : [];
  if (!last) return checks;
  const what = `This machine's last background upload, at ${last.at},`;
  return [last.error ? note(`${what} failed: ${last.error}`) : ok(`${what} worked.`), ...checks];
}

async function checkHooks(harness: Harness, agent: Format): Promise<Check> {
  const name = AGENT_NAMES[agent];
  if (!isHooked(agent))
    return note(`${name} runs no hook commands. Send its sessions with \`harnessmith upload\`.`);
  if (wiredSettings(harness, agent))
    return problem(`${name} lacks the hooks. Run \`harnessmith init\`.`);
  return ok(
    `${name} has the hooks, in ${WIRING[agent].path}.${agent === 'codex' ? ' Each person must approve them in Codex.' : ''}`,
  );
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
