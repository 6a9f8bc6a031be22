import { Semaphore } from 'async-mutex';
import { estimateTokenCount } from 'tokenx';
import { type Model, ModelError, type Question } from '../../core/model.ts';
import { MAX_OUTPUT_TOKENS, promptOf, schemaOf, textOf } from './question.ts';

/** An ordinary scan with its replay takes up to 300,000. */
export const DEFAULT_TOKEN_BUDGET = 2_000_000;
const QUESTIONS_AT_ONCE = 4;
// tokenx follows OpenAI's tokenizer, and Claude's makes more tokens of the same text.
const MARGIN = 1.5;

export type Budget = {
  limit: number;
  /** What a person is told when a question does not fit. */
  summary?: string;
  /**
   * In one step, sets `tokens` aside unless more than `mostTaken` are used or set aside already.
   * Returns the function that gives them back.
   */
  reserve: (tokens: number, mostTaken: number) => Promise<(() => unknown) | undefined>;
};

/**
 * Sends a question only if it fits beside what is used and the most that the open questions could
 * use. So only the last answer can pass the limit. `model` must count its usage before it returns.
 */
export function withinBudget(model: Model, { limit, summary, reserve }: Budget): Model {
  const unsent = new ModelError('unreachable', { summary: 'The model did not answer in time' });
  const turns = new Semaphore(QUESTIONS_AT_ONCE, unsent);
  async function askIfRoom<T>(question: Question<T>): Promise<{ answer: T } | undefined> {
    const input = await inputTokensOf(question);
    const release = input <= limit && (await reserve(input + MAX_OUTPUT_TOKENS, limit - input));
    if (!release) return undefined;
    try {
      return { answer: await model(question) };
    } catch (error) {
      // Otherwise each question in the line would wait out its own time limit.
      if (error instanceof ModelError && error.fault === 'unreachable') turns.cancel();
      throw error;
    } finally {
      await release();
    }
  }

  return async (question) => {
    // Most of a reservation comes back, so a question that has no room tries again alone.
    const asked =
      (await turns.runExclusive(() => askIfRoom(question))) ??
      (await turns.runExclusive(() => askIfRoom(question), QUESTIONS_AT_ONCE));
    if (!asked) throw new ModelError('budget', { summary });
    return asked.answer;
  };
}

async function inputTokensOf(question: Question<unknown>): Promise<number> {
  const parts = [await promptOf(question), JSON.stringify(schemaOf(question)), textOf(question)];
  return Math.ceil(MARGIN * estimateTokenCount(parts.join('\n')));
}
