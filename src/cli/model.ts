import { resolve } from 'node:path';
import { estimateTokenCount } from 'tokenx';
import which from 'which';
import type { Usage } from '../adapters/anthropic.ts';
import type { Feedback } from '../adapters/local/discovery.ts';
import { consents, keyOfRepository, modelAnswers } from '../adapters/local/state.ts';
import { type Budget, DEFAULT_TOKEN_BUDGET, withinBudget } from '../adapters/models/budget.ts';
import { withKeptAnswers } from '../adapters/models/kept-answers.ts';
import {
  claudeProgram,
  codexProgram,
  isLoggedIn,
  programModel,
} from '../adapters/models/program.ts';
import { textOf } from '../adapters/models/question.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { Cancelled, InputError, orInputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { modelFault } from '../core/door.ts';
import { type Model, ModelError } from '../core/model.ts';
import { wrap } from './terminal.ts';

const PROGRAMS = { claude: claudeProgram, codex: codexProgram };
const NO_KEY =
  'The model needs a key in ANTHROPIC_API_KEY. With no key, use --via claude or --via codex.';

/** The Anthropic API's list prices, in US dollars for a million tokens. */
const PRICES: Record<string, { input: number; output: number }> = {
  'claude-sonnet-5-6': { input: 2, output: 10 },
  'claude-opus-5-6': { input: 4, output: 20 },
  'claude-fable-5-2': { input: 8, output: 40 },
};

type Via = 'api' | keyof typeof PROGRAMS;

/** Whoever answers a command's questions. `route` says where the text goes, and who pays. */
type Answerer = { model: Model; name: string; route: string; paysListPrice?: boolean };

/** The tokens that this process has used or reserved. A command can connect to several models. */
let taken = 0;

export type ModelOptions = { model?: boolean; via?: Via; modelId?: string; yes?: boolean };

export type Connected = {
  /** Rejects with `Cancelled` if the person declines to spend. */
  model: Model;
  name: string;
  /** Adds to the estimate that the person sees before anything is spent. */
  expect: (inputTokens: number) => void;
  tokensUsed: () => number;
  hasFailed: () => boolean;
};

/** The model that a command's flags ask for, if any. Its answers are kept on disk. */
export async function connectToModel(
  options: ModelOptions,
  feedback: Feedback,
): Promise<Connected | undefined> {
  if (!options.model && !options.via) return undefined;
  const { show, warnings } = feedback;
  const count = { expected: 0, used: 0, asked: 0, answered: 0, failed: 0 };
  const answerer = await answererFor(options.via ?? 'api', options.modelId, (usage) => {
    count.used += usage.inputTokens + usage.outputTokens;
    taken += usage.inputTokens + usage.outputTokens;
  });
  const limited = withinBudget(answerer.model, commandBudget());
  let consent: Promise<boolean> | undefined;

  function showProgress(): void {
    const questions = `${count.answered} of ${plural(count.asked, 'question')}`;
    show(`Asking ${answerer.name}: ${questions} answered, ${plural(count.used, 'token')}`);
  }

  const paid: Model = async (question) => {
    if (!options.yes && !consent) {
      // Without an estimate from the command, only the size of its first question is known.
      const tokens = Math.ceil(count.expected) || estimateTokenCount(textOf(question));
      const cost = costInWords(answerer, tokens, count.expected ? 'about' : 'at least');
      consent = feedback.confirm?.(`This sends ${cost}. Go on?`);
    }
    if ((await consent) === false) throw new Cancelled('Nothing was sent to the model.');
    count.asked += 1;
    showProgress();
    const answer = await limited(question);
    count.answered += 1;
    showProgress();
    return answer;
  };

  // A folder that cannot be written must not lose an answer that was paid for.
  const unkept = ({ code }: NodeJS.ErrnoException): unknown =>
    warnings.push(`The model's answers cannot be kept on disk (${code}). Check XDG_CACHE_HOME.`);
  await modelAnswers.forgetOld().catch(unkept);
  const kept = withKeptAnswers(paid, answerer.name, {
    get: (key) => modelAnswers.get(key),
    put: (key, answer) => modelAnswers.put(key, answer).catch(unkept),
  });
  // The command goes on with what is certain, and then fails. A replay only adds to a judgement.
  const loud: Model = (question) =>
    kept(question).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
      // A job's log is as public as its repository.
      const fault = modelFault(error.message, process.env.GITHUB_ACTIONS ? 'public' : 'terminal');
      // Every later question would fail too, and the person can mend it at once.
      if (error.fault === 'unauthorised' && !question.modelId) throw new InputError(fault);
      if (!['replay', 'judge'].includes(question.job)) {
        warnings.push(`${answerer.name} gave no judgement. ${fault}`);
        count.failed += 1;
        process.exitCode = 1;
      }
      throw error;
    });
  return {
    model: loud,
    name: answerer.name,
    expect: (inputTokens) => void (count.expected += inputTokens),
    tokensUsed: () => count.used,
    hasFailed: () => count.failed > 0,
  };
}

function commandBudget(): Budget {
  const limit = Number(process.env.MODEL_TOKEN_BUDGET || DEFAULT_TOKEN_BUDGET);
  if (!Number.isInteger(limit) || limit < 0)
    throw new InputError('MODEL_TOKEN_BUDGET must be a whole number of tokens, such as 500000.');
  return {
    limit,
    summary: `The next question would pass the budget of ${plural(limit, 'token')} for one command. MODEL_TOKEN_BUDGET sets it`,
    async reserve(tokens, mostTaken) {
      if (taken > mostTaken) return undefined;
      taken += tokens;
      return () => (taken -= tokens);
    },
  };
}

/** The flags that would get a model on this machine. It runs no program and asks no server. */
export async function modelHint(): Promise<string> {
  const via = await findVia(async () => true);
  if (!via) return '--model (needs ANTHROPIC_API_KEY)';
  return via === 'api' ? '--model' : `--via ${via}`;
}

/**
 * The model for a scan that has no flag about one. On a terminal the person is asked once for each
 * repository, and again only if the text would go somewhere else. Elsewhere there is none.
 */
export async function offerModel(
  { repository, yes }: ModelOptions & { repository: string },
  expectedTokens: () => Promise<number>,
  feedback: Feedback,
): Promise<Connected | undefined> {
  const [{ confirm, warnings }, key] = [feedback, keyOfRepository(repository)];
  const said = await consents.get(key);
  const via = confirm && process.stdout.isTTY && said?.isGiven !== false && (await findVia());
  if (!via) return undefined;
  const answerer = await answererFor(via);
  if (said?.to !== answerer.route && !yes) {
    const question = [
      'A model can read these sessions, and finds far more than code alone.',
      "It would get people's messages, failed commands with their output, the calls around those, and the instruction files, with secrets removed.",
      `That sends ${costInWords(answerer, await expectedTokens())}, ${answerer.route}.`,
      'I will remember your answer for this repository. Use the model?',
    ];
    const isGiven = await confirm(wrap(question.join(' ')));
    const warn = ({ code }: NodeJS.ErrnoException): unknown =>
      warnings.push(`Your answer cannot be kept on disk (${code}). Check XDG_STATE_HOME.`);
    await consents.put(key, { to: answerer.route, isGiven }).catch(warn);
    if (!isGiven) return undefined;
  }
  return connectToModel({ via, yes: true }, feedback);
}

export async function answererFor(
  via: Via,
  modelId?: string,
  onUsage: (usage: Usage) => unknown = () => {},
  timeLimitMs?: number,
): Promise<Answerer> {
  if (via !== 'api') {
    const [program, file] = [PROGRAMS[via], await which(via, { nothrow: true })];
    const missing = `--via ${via} needs ${program.name}, but \`${via}\` is not on the PATH.`;
    if (!file) throw new InputError(missing);
    const model = programModel({ program, file: resolve(file), modelId, timeLimitMs }, onUsage);
    const name = modelId ? `${program.name} (${modelId})` : program.name;
    return { model, name, route: `through your own ${program.name}, on its plan` };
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
    const file = await which(via, { nothrow: true });
    if (file && (await isReady(PROGRAMS[via], file))) return via;
  }
  return undefined;
}

function costInWords({ name, paysListPrice }: Answerer, tokens: number, about = 'about'): string {
  const [sends, price] = [`${about} ${plural(tokens, 'token')} to ${name}`, PRICES[name]];
  if (!paysListPrice || !price) return sends;
  const dollars = Math.max((tokens * price.input) / 1e6, 0.01).toFixed(2);
  return `${sends}: ${about} $${dollars}, plus $${price.output} a million for its answers`;
}
