import type { Feedback } from '../adapters/local/discovery.ts';
import { consents } from '../adapters/local/state.ts';
import { answererFor, findVia } from './answerer.ts';
import { keyOfRepository } from './ledger.ts';
import { type Connected, connectToModel, costInWords, type ModelOptions } from './model.ts';
import { wrap } from './terminal.ts';

/**
 * The model for a scan that has no flag about one. On a terminal the person is asked once for each
 * repository, and again only if the text would go somewhere else. Elsewhere there is none.
 */
export async function offerModel(
  repository: string,
  expectedTokens: () => Promise<number>,
  { yes }: ModelOptions,
  feedback: Feedback,
): Promise<Connected | undefined> {
  const { confirm } = feedback;
  const key = keyOfRepository(repository);
  const said = await consents.get(key);
  if (!confirm || !process.stdout.isTTY || said?.isGiven === false) return undefined;
  const via = await findVia();
  if (!via) return undefined;

  const answerer = await answererFor(via, undefined, () => {});
  if (said?.to !== answerer.route && !yes) {
    const question = [
      'A model can read these sessions, and finds far more than code alone.',
      "It would get people's messages, failed commands with their output, the calls around those, and the instruction files, with secrets removed.",
      `That sends ${costInWords(answerer, await expectedTokens())}, ${answerer.route}.`,
      'I will remember your answer for this repository. Use the model?',
    ];
    const isGiven = await confirm(wrap(question.join(' ')));
    await consents
      .put(key, { to: answerer.route, isGiven })
      .catch(({ code }: NodeJS.ErrnoException) =>
        feedback.warnings.push(
          `Your answer cannot be kept on disk (${code}). Check XDG_STATE_HOME.`,
        ),
      );
    if (!isGiven) return undefined;
  }
  return connectToModel({ via, yes: true }, feedback);
}
