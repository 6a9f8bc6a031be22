import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import { type Model, ModelError, type ModelFault } from '../../core/model.ts';
import type { Usage } from '../anthropic.ts';
import { homeOf } from '../local/state.ts';
import * as asking from './question.ts';

/** How to put one question to a coding agent's program, which reads it from standard input. */
type Program = {
  name: string;
  /** The command that a person runs to log in. */
  login: string;
  /** The arguments with which it exits with 0 only if it is logged in. */
  status: string[];
  variables?: Record<string, string>;
  argumentsFor: (request: Files & { prompt: string; schema: object; modelId?: string }) => string[];
  /** Other arguments to try, if it would not start with these. */
  mend?: (args: string[], stderr: string) => string[] | undefined;
  /** Undefined if the output holds no result. */
  read: (output: string) => Result | undefined;
};
/** `schemaFile` holds the schema in OpenAI's strict form. */
type Files = { promptFile: string; schemaFile: string };
type Result = { usage?: Usage; said?: unknown; failure?: string; fault?: ModelFault };
type Settings = { program: Program; file: string; modelId?: string; timeLimitMs?: number };

const LOGGED_OUT = /\b401\b|unauthori[sz]ed|not logged in|\b(?:log|sign) ?in again|\/login/i;
const OUT_OF_QUOTA = /\b429\b|quota|(?:usage|rate|your)[ _]limit|credit balance/i;

/**
 * A model that runs the person's own program, at `file`, once for each question. The program finds
 * its own login: nothing here reads or passes a credential.
 */
export function programModel(settings: Settings, onUsage: (usage: Usage) => unknown): Model {
  const { program } = settings;
  return async (question) => {
    const [modelId, input] = [question.modelId ?? settings.modelId, asking.textOf(question)];
    const [prompt, schema] = [await asking.promptOf(question), asking.schemaOf(question)];
    const folder = await mkdtemp(join(tmpdir(), 'harnessmith-'));
    try {
      const [promptFile, schemaFile] = [join(folder, 'prompt.md'), join(folder, 'schema.json')];
      const cwd = join(folder, 'empty');
      await writeFile(promptFile, prompt);
      await writeFile(schemaFile, JSON.stringify(asking.strictSchema(schema)));
      await mkdir(cwd);
      const args = program.argumentsFor({ prompt, promptFile, schema, schemaFile, modelId });
      const { usage, said, failure, fault } = await run(settings, args, cwd, input);
      if (usage) await onUsage(usage);
      if (fault) throw new ModelError(fault, { detail: failure });
      if (failure !== undefined) throw errorOf(program, failure);
      return asking.checkedAnswer(question, said);
    } finally {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    }
  };
}

export function isLoggedIn({ status }: Program, file: string): Promise<boolean> {
  return new Promise((resolve) =>
    execFile(file, status, { timeout: 10_000 }, (error) => resolve(!error)).stdin?.end(),
  );
}

function run(settings: Settings, args: string[], cwd: string, input: string): Promise<Result> {
  const { program, file, timeLimitMs = asking.TIME_LIMIT_MS } = settings;
  const signal = AbortSignal.timeout(timeLimitMs);
  const env = { ...process.env, ...program.variables, PWD: cwd };
  const options = { cwd, env, signal, maxBuffer: 2 ** 26 };
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, options, (error, stdout, stderr) => {
      const summary = `${program.name} did not answer in time`;
      if (signal.aborted) return reject(new ModelError('unreachable', { summary }));
      const mended = error && !stdout && program.mend?.(args, stderr);
      if (mended) return resolve(run(settings, mended, cwd, input));
      const lastLines = stderr.trim().split('\n').slice(-5).join('\n');
      const failure = lastLines || `It ended with ${error?.signal ?? error?.code ?? 'no answer'}`;
      resolve(program.read(stdout) ?? { failure });
    });
    // A program that fails at once closes its input unread. Its output says why.
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** Both programs give these reasons only as prose. Each of them can pass. */
function errorOf({ name, login }: Program, detail: string): ModelError {
  if (LOGGED_OUT.test(detail))
    return new ModelError('unauthorised', { summary: `${name} is logged out. Run \`${login}\`` });
  if (OUT_OF_QUOTA.test(detail))
    return new ModelError('busy', { summary: `${name} has reached a usage limit`, detail });
  return new ModelError('rejected', { summary: `${name} failed`, detail });
}

const count = z.number().catch(0);
const usageSchema = z.object({
  inputTokens: count,
  cacheCreationInputTokens: count,
  cacheReadInputTokens: count,
  outputTokens: count,
});
const resultSchema = z.object({
  type: z.literal('result'),
  // A failure's `subtype` can still be "success".
  is_error: z.boolean(),
  subtype: z.string().catch(''),
  result: z.string().catch(''),
  stop_reason: z.string().catch(''),
  api_error: z.string().catch(''),
  terminal_reason: z.string().catch(''),
  api_error_status: z.number().optional().catch(undefined),
  structured_output: z.unknown().optional(),
  // `usage` leaves out the model that it falls back to after a refusal.
  modelUsage: z.record(z.string(), usageSchema).catch({}),
});

/** The failures that lie in the question, by the word that one of the result's fields has for them. */
const CLAUDE_FAULTS: Partial<Record<string, ModelFault>> = {
  refusal: 'refused',
  max_output_tokens: 'truncated',
  prompt_too_long: 'oversized',
  error_max_structured_output_retries: 'invalid',
};

export const claudeProgram: Program = {
  name: 'Claude Code',
  login: 'claude auth login',
  status: ['auth', 'status'],
  variables: {
    CLAUDE_CODE_MAX_RETRIES: '2',
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(asking.MAX_OUTPUT_TOKENS),
  },

  argumentsFor: ({ prompt, schema, modelId = 'sonnet' }) =>
    [
      '--print',
      // No hooks, plugins or CLAUDE.md. `--bare` does that too, but it ignores the person's login.
      ['--safe-mode', '--tools', '', '--strict-mcp-config', '--disable-slash-commands'],
      ['--no-session-persistence', '--system-prompt', prompt, '--model', modelId],
      ['--output-format', 'json', '--json-schema', JSON.stringify(schema)],
    ].flat(),

  read(output) {
    // With the `verbose` setting, the output is a list of messages that ends with the result.
    const { data } = resultSchema.safeParse([parseJson(output)].flat().at(-1));
    if (!data) return undefined;
    const { result, subtype, api_error_status: status } = data;
    const usage = { inputTokens: 0, outputTokens: 0 };
    for (const it of Object.values(data.modelUsage)) {
      usage.inputTokens += it.inputTokens + it.cacheCreationInputTokens + it.cacheReadInputTokens;
      usage.outputTokens += it.outputTokens;
    }
    const reasons = [data.stop_reason, data.api_error, data.terminal_reason, subtype];
    const [fault] = reasons.flatMap((it) => CLAUDE_FAULTS[it] ?? []);
    if (data.is_error) return { usage, fault, failure: `${status ?? ''} ${result || subtype}` };
    return { usage, said: data.structured_output ?? parseJson(result) };
  },
};

// Codex has no switch for all tools. One that can only patch files remains, hence the sandbox.
const FEATURES = `hooks shell_tool unified_exec apps plugins view_image image_generation goals
  sleep_tool tool_suggest browser_use computer_use`.split(/\s+/);
// `-c` is deprecated, but these have no flag, and `--ignore-user-config` also ignores a profile.
const SETTINGS = [
  'agents.enabled=false',
  'web_search="disabled"',
  'project_doc_max_bytes=0',
  'approval_policy="never"',
];

/** The failures that lie in the question. Codex gives them only as prose. */
const CODEX_FAULTS: [RegExp, ModelFault][] = [
  [/\bflagged (?:for|as)\b/, 'refused'],
  [/\bcontext window\b/, 'oversized'],
];

const reply = z.object({ type: z.literal('agent_message'), text: z.string() });
// Here `input_tokens` includes the cached ones.
const turnUsage = z.object({ input_tokens: z.number(), output_tokens: z.number() });
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('item.completed'), item: reply }),
  z.object({ type: z.literal('turn.completed'), usage: turnUsage }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

export const codexProgram: Program = {
  name: 'Codex',
  login: 'codex login',
  status: ['login', 'status'],

  argumentsFor: ({ promptFile, schemaFile, modelId }) =>
    [
      ['exec', '--ephemeral', '--ignore-user-config', '--ignore-rules', '--skip-git-repo-check'],
      ['--sandbox', 'read-only'],
      ...FEATURES.flatMap((feature) => ['--disable', feature]),
      ...SETTINGS.flatMap((setting) => ['-c', setting]),
      ...loginArguments(),
      ['-c', `model_instructions_file=${JSON.stringify(promptFile)}`],
      ...(modelId ? ['--model', modelId] : []),
      ['--output-schema', schemaFile, '--json', '-'],
    ].flat(),

  // Features come and go, and an unknown name is fatal. A Codex whose shell cannot be switched off must not run.
  mend(args, stderr) {
    const feature = /Unknown feature flag: (\w+)/.exec(stderr)?.[1] ?? '';
    const at = args.indexOf(feature);
    return at > 0 && feature !== 'shell_tool' ? args.toSpliced(at - 1, 2) : undefined;
  },

  read(output) {
    let said: unknown;
    for (const line of output.split('\n')) {
      const event = eventSchema.safeParse(parseJson(line)).data;
      if (event?.type === 'item.completed') said = parseJson(event.item.text);
      if (event?.type === 'turn.failed') {
        const failure = event.error.message;
        return { failure, fault: CODEX_FAULTS.find(([pattern]) => pattern.test(failure))?.[1] };
      }
      if (event?.type === 'turn.completed') {
        const { input_tokens: inputTokens, output_tokens: outputTokens } = event.usage;
        return { said, usage: { inputTokens, outputTokens } };
      }
    }
    return undefined;
  },
};

/**
 * Repeats what the ignored `config.toml` says of where the login is, such as the system's keychain.
 * `auto` for everyone would move a login out of its file when Codex next renews it.
 */
function loginArguments(): string[] {
  const file = join(homeOf('CODEX_HOME', '.codex'), 'config.toml');
  const config = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const store = /^\s*cli_auth_credentials_store\s*=\s*["'](\w+)/m.exec(config)?.[1];
  const encrypts = /^[^#\n]*\bsecret_auth_storage\s*=\s*(true|false)/m.exec(config)?.[1];
  return [
    ...(store ? ['-c', `cli_auth_credentials_store="${store}"`] : []),
    ...(encrypts ? [encrypts === 'true' ? '--enable' : '--disable', 'secret_auth_storage'] : []),
  ];
}
