import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../core/base/json.ts';
import type { ModelFault } from '../../core/model.ts';
import type { Program } from './program.ts';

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
const FAULTS: [RegExp, ModelFault][] = [
  [/\bflagged (?:for|as)\b/, 'refused'],
  [/\bcontext window\b/, 'oversized'],
];

const reply = z.object({ type: z.literal('agent_message'), text: z.string() });
// Here `input_tokens` includes the cached ones.
const usage = z.object({ input_tokens: z.number(), output_tokens: z.number() });
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('item.completed'), item: reply }),
  z.object({ type: z.literal('turn.completed'), usage }),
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
        return { failure, fault: FAULTS.find(([pattern]) => pattern.test(failure))?.[1] };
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
  const file = join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml');
  const config = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const store = /^\s*cli_auth_credentials_store\s*=\s*["'](\w+)/m.exec(config)?.[1];
  const encrypts = /^[^#\n]*\bsecret_auth_storage\s*=\s*(true|false)/m.exec(config)?.[1];
  return [
    ...(store ? ['-c', `cli_auth_credentials_store="${store}"`] : []),
    ...(encrypts ? [encrypts === 'true' ? '--enable' : '--disable', 'secret_auth_storage'] : []),
  ];
}
