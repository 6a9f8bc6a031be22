import type { Usage } from '../adapters/anthropic.ts';
import type { Feedback, SessionFile } from '../adapters/local/discovery.ts';
import { InputError } from '../core/base/input-error.ts';
import { plural } from '../core/base/text.ts';
import { type Critique, critique } from '../core/findings/critic.ts';
import type { Model } from '../core/model.ts';

export async function connectToModel(
  modelId: string | undefined,
  onUsage: (usage: Usage) => unknown,
): Promise<Model> {
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: baseUrl } = process.env;
  if (!apiKey) throw new InputError('--model needs a key in ANTHROPIC_API_KEY.');
  const { anthropicModel } = await import('../adapters/anthropic.ts');
  return anthropicModel({ apiKey, baseUrl: baseUrl || undefined, modelId }, onUsage);
}

export async function critiqueAll(
  sessions: SessionFile[],
  model: Model,
  { show, warnings }: Feedback,
): Promise<Critique[]> {
  const critiques: Critique[] = [];
  for (const [index, session] of sessions.entries()) {
    show(`Asking the model about session ${index + 1} of ${sessions.length}`);
    const answer = await critique(session, model);
    if (answer.error?.fault === 'unauthorised') throw new InputError(answer.error.message);
    if (answer.error)
      warnings.push(`${session.file}: ${answer.error.message} It did not read all of this.`);
    critiques.push(answer);
    if (answer.droppedQuotes > 0) {
      warnings.push(
        `${session.file}: dropped ${plural(answer.droppedQuotes, 'finding')} with a quote that is not there.`,
      );
    }
  }
  return critiques;
}
