import type { Logger } from 'pino';
import { anthropicModel } from '../adapters/anthropic.ts';
import { withinBudget } from '../adapters/models/budget.ts';
import { withStoredAnswers } from '../adapters/store/model-answers.ts';
import type { RepositoryId } from '../adapters/store/tables.ts';
import { dailyBudget, recordUsage } from '../adapters/store/usage.ts';
import { type Model, ModelError } from '../core/model.ts';
import type { Services } from './services.ts';

const SLOW_MS = 60_000;

export function modelFor({ settings, store, log }: Services, id: RepositoryId): Model | undefined {
  if (!settings.model) return undefined;
  const api = anthropicModel(settings.model, (usage) => recordUsage(store, id, usage));
  const limited = withinBudget(api, dailyBudget(store, id, settings.DAILY_TOKEN_BUDGET));
  const logged = withLog(limited, log.child({ repositoryId: id }));
  return withStoredAnswers(logged, settings.model.modelId, store, id);
}

/** Logs how each question went, and each minute that one is open. It logs none of their text. */
export function withLog(model: Model, log: Logger): Model {
  return async (question) => {
    const [{ job }, start] = [question, Date.now()];
    const facts = (): object => ({ job, durationMs: Date.now() - start });
    const timer = setInterval(() => log.warn(facts(), 'Still waiting for the model'), SLOW_MS);
    let outcome = 'answered';
    try {
      return await model(question);
    } catch (error) {
      outcome = error instanceof ModelError ? error.fault : 'error';
      throw error;
    } finally {
      clearInterval(timer);
      log.info({ ...facts(), outcome }, 'Asked the model');
    }
  };
}
