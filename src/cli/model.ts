import { estimateTokenCount } from 'tokenx';
import type { Feedback } from '../adapters/local/discovery.ts';
import { modelAnswers } from '../adapters/local/state.ts';
import { type Budget, DEFAULT_TOKEN_BUDGET, withinBudget } from '../adapters/models/budget.ts';
import { type AnswerShelf, withKeptAnswers } from '../adapters/models/kept-answers.ts';
import { textOf } from '../adapters/models/question.ts';
import { modelSettingsOf } from '../adapters/models/settings.ts';
import { Cancelled, InputError, orInputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { modelFault } from '../core/door.ts';
import { type Model, ModelError, type Question } from '../core/model.ts';
import { type Answerer, answererFor, findProgram, type Via } from './answerer.ts';

/** The tokens that this process has used or reserved. A command can connect to several models. */
let taken = 0;

export type ModelOptions = { model?: boolean; via?: Via; modelId?: string; yes?: boolean };

export type Connected = {
  /** Rejects with `Cancelled` if the person declines to spend. */
  model: Model;
  name: string;
  /** Adds to the estimate that the person sees before anything is spent. */
  expect(inputTokens: number): void;
  tokensUsed(): number;
  hasFailed(): boolean;
};

/** The model that a command's flags ask for, if any. Its answers are kept on disk. */
export async function connectToModel(
  options: ModelOptions,
  feedback: Feedback,
): Promise<Connected | undefined> {
  if (!options.model && !options.via) return undefined;
  const count = { expected: 0, used: 0, asked: 0, answered: 0, failed: 0 };
  const answerer = await answererFor(options.via ?? 'api', options.modelId, (usage) => {
    count.used += usage.inputTokens + usage.outputTokens;
    taken += usage.inputTokens + usage.outputTokens;
  });
  const limited = withinBudget(answerer.model, commandBudget());
  let consent: Promise<boolean> | undefined;

  function showProgress(): void {
    const questions = `${count.answered} of ${plural(count.asked, 'question')}`;
    feedback.show(`Asking ${answerer.name}: ${questions} answered, ${plural(count.used, 'token')}`);
  }

  const paid: Model = async (question) => {
    if (!options.yes) consent ??= feedback.confirm?.(offer(answerer, count.expected, question));
    if ((await consent) === false) throw new Cancelled('Nothing was sent to the model.');
    count.asked += 1;
    showProgress();
    try {
      const answer = await limited(question);
      count.answered += 1;
      return answer;
    } catch (error) {
      // Every later question would fail too, and the person can mend it at once.
      if (error instanceof ModelError && error.fault === 'unauthorised' && !question.modelId)
        throw new InputError(shown(error));
      throw error;
    } finally {
      showProgress();
    }
  };

  const kept = withKeptAnswers(paid, answerer.name, await diskShelf(feedback));
  // The command goes on with what is certain, and then fails. A replay only adds to a judgement.
  const loud: Model = (question) =>
    kept(question).catch((error: unknown) => {
      if (error instanceof ModelError && !['replay', 'judge'].includes(question.job)) {
        feedback.warnings.push(`${answerer.name} gave no judgement. ${shown(error)}`);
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

/** A job's log is as public as its repository. */
function shown({ message }: ModelError): string {
  return modelFault(message, process.env.GITHUB_ACTIONS ? 'public' : 'terminal');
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
  const settings = orInputError(() => modelSettingsOf(process.env));
  if (settings && !(settings instanceof InputError)) return '--model';
  for (const command of ['claude', 'codex']) {
    if (await findProgram(command)) return `--via ${command}`;
  }
  return '--model (needs ANTHROPIC_API_KEY)';
}

/** Without an estimate from the command, only the size of its first question is known. */
function offer(answerer: Answerer, expected: number, first: Question<unknown>): string {
  const tokens = Math.ceil(expected) || estimateTokenCount(textOf(first));
  return `This sends ${costInWords(answerer, tokens, expected ? 'about' : 'at least')}. Go on?`;
}

export function costInWords({ name, price }: Answerer, tokens: number, about = 'about'): string {
  const sends = `${about} ${plural(tokens, 'token')} to ${name}`;
  if (!price) return sends;
  const dollars = Math.max((tokens * price.input) / 1e6, 0.01).toFixed(2);
  return `${sends}: ${about} $${dollars}, plus $${price.output} a million for its answers`;
}

/** A folder that cannot be written must not lose an answer that was paid for. */
async function diskShelf({ warnings }: Feedback): Promise<AnswerShelf> {
  const warn = ({ code }: NodeJS.ErrnoException): unknown =>
    warnings.push(`The model's answers cannot be kept on disk (${code}). Check XDG_CACHE_HOME.`);
  await modelAnswers.forgetOld().catch(warn);
  return {
    get: (key) => modelAnswers.get(key),
    put: (key, answer) => modelAnswers.put(key, answer).catch(warn),
  };
}
