import { resolve } from 'node:path';
import which from 'which';
import type { Usage } from '../adapters/anthropic.ts';
import { claudeProgram } from '../adapters/models/claude-program.ts';
import { codexProgram } from '../adapters/models/codex-program.ts';
import { isLoggedIn, programModel } from '../adapters/models/program.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { InputError, orInputError } from '../core/base/input-error.ts';
import type { Model } from '../core/model.ts';

const PROGRAMS = { claude: claudeProgram, codex: codexProgram };

/** The Anthropic API's list prices, in US dollars for a million tokens. */
const PRICES: Record<string, Price> = {
  'claude-sonnet-5-6': { input: 2, output: 10 },
  'claude-opus-5-6': { input: 4, output: 20 },
  'claude-fable-5-2': { input: 8, output: 40 },
};
type Price = { input: number; output: number };

export type Via = 'api' | keyof typeof PROGRAMS;

/** Whoever answers a command's questions. `name` tells it from others, on screen and on disk. */
export type Answerer = {
  model: Model;
  name: string;
  price?: Price;
  /** Where the text goes, and who pays. */
  route: string;
};

export async function answererFor(
  via: Via,
  modelId: string | undefined,
  onUsage: (usage: Usage) => unknown,
  timeLimitMs?: number,
): Promise<Answerer> {
  if (via === 'api') return api(modelId, onUsage, timeLimitMs);
  const [program, file] = [PROGRAMS[via], await findProgram(via)];
  if (!file)
    throw new InputError(`--via ${via} needs ${program.name}, but \`${via}\` is not on the PATH.`);
  return {
    model: programModel({ program, file, modelId, timeLimitMs }, onUsage),
    name: modelId ? `${program.name} (${modelId})` : program.name,
    route: `through your own ${program.name}, on its plan`,
  };
}

/** The first way to a model that needs no setting up. It runs a program only to ask whether it is logged in. */
export async function findVia(): Promise<Via | undefined> {
  const settings = orInputError(() => modelSettingsOf(process.env));
  if (settings && !(settings instanceof InputError)) return 'api';
  for (const via of ['claude', 'codex'] as const) {
    const file = await findProgram(via);
    if (file && (await isLoggedIn(PROGRAMS[via], file))) return via;
  }
  return undefined;
}

export async function findProgram(command: string): Promise<string | undefined> {
  const file = await which(command, { nothrow: true });
  return file ? resolve(file) : undefined;
}

async function api(
  modelId: string | undefined,
  onUsage: (usage: Usage) => unknown,
  timeLimitMs?: number,
): Promise<Answerer> {
  const settings = modelSettingsOf(process.env, modelId);
  if (!settings) {
    throw new InputError(
      'The model needs a key in ANTHROPIC_API_KEY. With no key, use --via claude or --via codex.',
    );
  }
  const { anthropicModel } = await import('../adapters/anthropic.ts');
  return {
    model: anthropicModel(settings, onUsage, timeLimitMs),
    name: settings.modelId,
    route:
      settings.provider === 'anthropic'
        ? `at ${settings.baseUrl ?? 'api.anthropic.com'}, with your ANTHROPIC_API_KEY`
        : `on ${settings.provider}, with your cloud's credentials`,
    price: settings.provider === 'anthropic' ? PRICES[settings.modelId] : undefined,
  };
}
