import { resolve } from 'node:path';
import which from 'which';
import type { Usage } from '../adapters/anthropic.ts';
import { claudeProgram } from '../adapters/models/claude-program.ts';
import { codexProgram } from '../adapters/models/codex-program.ts';
import { isLoggedIn, programModel } from '../adapters/models/program.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { InputError, orInputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import type { Model } from '../core/model.ts';

const PROGRAMS = { claude: claudeProgram, codex: codexProgram };
const NO_KEY =
  'The model needs a key in ANTHROPIC_API_KEY. With no key, use --via claude or --via codex.';

/** The Anthropic API's list prices, in US dollars for a million tokens. */
const PRICES: Record<string, { input: number; output: number }> = {
  'claude-sonnet-5-6': { input: 2, output: 10 },
  'claude-opus-5-6': { input: 4, output: 20 },
  'claude-fable-5-2': { input: 8, output: 40 },
};

export type Via = 'api' | keyof typeof PROGRAMS;

/** Whoever answers a command's questions. `route` says where the text goes, and who pays. */
export type Answerer = { model: Model; name: string; route: string; paysListPrice?: boolean };

export async function answererFor(
  via: Via,
  modelId?: string,
  onUsage: (usage: Usage) => unknown = () => {},
  timeLimitMs?: number,
): Promise<Answerer> {
  if (via !== 'api') {
    const [program, file] = [PROGRAMS[via], await findProgram(via)];
    if (!file)
      throw new InputError(
        `--via ${via} needs ${program.name}, but \`${via}\` is not on the PATH.`,
      );
    return {
      model: programModel({ program, file, modelId, timeLimitMs }, onUsage),
      name: modelId ? `${program.name} (${modelId})` : program.name,
      route: `through your own ${program.name}, on its plan`,
    };
  }
  const settings = modelSettingsOf(process.env, modelId);
  if (!settings) throw new InputError(NO_KEY);
  const { anthropicModel } = await import('../adapters/anthropic.ts');
  const [model, name] = [anthropicModel(settings, onUsage, timeLimitMs), settings.modelId];
  if (settings.provider !== 'anthropic')
    return { model, name, route: `on ${settings.provider}, with your cloud's credentials` };
  const route = `at ${settings.baseUrl ?? 'api.anthropic.com'}, with your ANTHROPIC_API_KEY`;
  return { model, name, route, paysListPrice: true };
}

/** The first way to a model that needs no setting up. Only `isReady` runs a program. */
export async function findVia(isReady = isLoggedIn): Promise<Via | undefined> {
  const settings = orInputError(() => modelSettingsOf(process.env));
  if (settings && !(settings instanceof InputError)) return 'api';
  for (const via of ['claude', 'codex'] as const) {
    const file = await findProgram(via);
    if (file && (await isReady(PROGRAMS[via], file))) return via;
  }
  return undefined;
}

async function findProgram(command: string): Promise<string | undefined> {
  const file = await which(command, { nothrow: true });
  return file ? resolve(file) : undefined;
}

export function costInWords(
  { name, paysListPrice }: Answerer,
  tokens: number,
  about = 'about',
): string {
  const [sends, price] = [`${about} ${plural(tokens, 'token')} to ${name}`, PRICES[name]];
  if (!paysListPrice || !price) return sends;
  const dollars = Math.max((tokens * price.input) / 1e6, 0.01).toFixed(2);
  return `${sends}: ${about} $${dollars}, plus $${price.output} a million for its answers`;
}
