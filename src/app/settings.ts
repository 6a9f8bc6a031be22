import { createPrivateKey } from 'node:crypto';
import { attempt, pickBy } from 'es-toolkit';
import { z } from 'zod';
import type { AppCredentials } from '../adapters/github/app.ts';
import { parsePairs } from '../adapters/github/checkpoints.ts';
import { DEFAULT_TOKEN_BUDGET } from '../adapters/models/budget.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { InputError } from '../core/base/input-error.ts';

const whole = (least: number, most: number): z.ZodCoercedNumber =>
  z.coerce.number('must be a number').int().min(least).max(most);
const matching = (form: RegExp, fault: string): z.ZodString => z.string().regex(form, fault);
const webUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });

/** For hosts whose variables cannot hold line breaks, accepts `\n` or the whole key in base64. */
const privateKey = z
  .string()
  .transform((key) => (key.includes('-----') ? key : Buffer.from(key, 'base64').toString()))
  .transform((key) => key.replaceAll('\\n', '\n'))
  .refine(isPrivateKey, "must be the App's private key in PEM form");

const owners = matching(
  /^[\s,]*(?:(?:[\w-]+|\*)(?:[\s,]+|$))*$/,
  'must be names of accounts, as in "acme,octocat", or *',
).transform((list): string[] => list.toLowerCase().match(/[^\s,]+/g) ?? []);

export const environmentSchema = z.object({
  APP_ID: z.coerce.number('must be a number').int().positive().optional(),
  PRIVATE_KEY: privateKey.optional(),
  WEBHOOK_SECRET: z.string().optional(),
  GITHUB_API_URL: webUrl
    .transform((url) => url.replace(/\/$/, ''))
    .default('https://api.github.com'),
  ALLOWED_OWNERS: owners.default([]),
  CHECKPOINT_REPOSITORIES: z.string().optional(),
  MODEL_PROVIDER: z.string().optional(),
  CLOUD_ML_REGION: z.string().optional(),
  ANTHROPIC_API_KEY: z.string().optional(),
  ANTHROPIC_BASE_URL: webUrl.optional(),
  MODEL_ID: z.string().optional(),
  /** For each repository. */
  DAILY_TOKEN_BUDGET: whole(0, 1e9).default(DEFAULT_TOKEN_BUDGET),
  DATABASE_URL: matching(/^postgres(?:ql)?:\/\//, 'must start with postgres://').optional(),
  REDIS_URL: matching(/^rediss?:\/\//, 'must start with redis:// or rediss://').optional(),
  ROLE: z.enum(['web', 'worker', 'both']).default('both'),
  RETENTION_DAYS: whole(1, 36_500).default(90),
  UNINSTALL_GRACE_DAYS: whole(0, 36_500).default(30),
  SWEEP_SECONDS: whole(1, 86_400).default(300),
  DATA_DIR: z.string().default('.data'),
  HOST: z.string().default('127.0.0.1'),
  PORT: z.coerce.number('must be a port number').int().min(0).max(65535).default(3000),
  ADMIN_TOKEN: z.string().optional(),
  METRICS_TOKEN: z.string().optional(),
  PUBLIC_URL: webUrl.optional(),
  OIDC_ISSUER: webUrl.default('https://token.actions.githubusercontent.com'),
  UPLOADS_PER_MINUTE: whole(1, 1e9).default(300),
  LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
});
type Environment = z.infer<typeof environmentSchema>;

const settingsSchema = environmentSchema.transform((env) => {
  if (env.REDIS_URL && !env.DATABASE_URL)
    throw new InputError('REDIS_URL is set without DATABASE_URL. Set both, or neither.');
  if (env.ROLE !== 'both' && !env.DATABASE_URL)
    throw new InputError(
      'ROLE needs DATABASE_URL, since the embedded store serves one process only.',
    );
  const { MODEL_PROVIDER, CLOUD_ML_REGION, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = env;
  const provider = { MODEL_PROVIDER, CLOUD_ML_REGION, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL };
  return {
    ...env,
    credentials: credentialsOf(env),
    checkpointPairs: parsePairs(env.CHECKPOINT_REPOSITORIES),
    model: modelSettingsOf(provider, env.MODEL_ID),
    database: { url: env.DATABASE_URL, dataDir: env.DATA_DIR },
    timing: { debounceMs: 5000, retryMs: 2000, sweepMs: env.SWEEP_SECONDS * 1000 },
  };
});
export type Settings = z.output<typeof settingsSchema>;

export function readSettings(variables: NodeJS.ProcessEnv): Settings {
  const { data, error } = settingsSchema.safeParse(pickBy(variables, Boolean));
  if (data) return data;
  const faults = error.issues.map(({ path, message }) => `${path.join()}: ${message}.`);
  throw new InputError(faults.join('\n'));
}

function credentialsOf(env: Environment): AppCredentials | undefined {
  const { APP_ID: appId, PRIVATE_KEY: privateKey, WEBHOOK_SECRET: webhookSecret } = env;
  if (appId && privateKey && webhookSecret) return { appId, privateKey, webhookSecret };
  const missing = (['APP_ID', 'PRIVATE_KEY', 'WEBHOOK_SECRET'] as const).filter((it) => !env[it]);
  if (missing.length === 3) return undefined;
  const otherwise = "Or set none of the App's three, and use the set-up page.";
  throw new InputError(`${missing.join(' and ')} must be set too. ${otherwise}`);
}

function isPrivateKey(key: string): boolean {
  return attempt(() => createPrivateKey(key).asymmetricKeyType)[1] === 'rsa';
}
