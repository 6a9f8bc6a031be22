import { estimateTokenCount } from 'tokenx';
import { withFormerSigns } from '../ledger/importer.ts';
import type { Candidate, Ledger } from '../ledger/ledger.ts';
import { entered, entriesOf, factAsCandidate, opened } from '../ledger/ledger.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Model, ModelError } from '../model.ts';
import { failingChecks, skippedChecks } from './certain/missed-checks.ts';
import { movedPaths } from './certain/moved-paths.ts';
import { replacedCommands } from './certain/replaced-commands.ts';
import { asCandidate, countsIn } from './counts.ts';
import { harnessAsText } from './editor-request.ts';
import { edited, isEditorDue } from './editor.ts';
import type { Asking, Grounds } from './grounds.ts';
import { chosenMove, moveAsFact } from './moves.ts';
import { isSurveyDue, labelled, survey, surveyRequests } from './survey.ts';
import { weaknessesOf } from './verdicts.ts';

/** The ledger is to be stored, and given to the next call. The best weakness is first. */
export type Judgement = { ledger: Ledger; weaknesses: Weakness[]; errors: ModelError[] };

/** From a repository's record to its weaknesses. Everything that is shown or proposed comes through here. */
export async function judge(grounds: Grounds, stored: Ledger, given?: Asking): Promise<Judgement> {
  const { record, decisions = [], remembered = [] } = grounds;
  const ledger = { ...stored };
  const errors: ModelError[] = [];
  const known = [...stored.entries.filter((it) => it.causes), ...decisions, ...remembered];
  const withSigns = known.map((it) => withFormerSigns(it, grounds));
  let all = opened(stored, withSigns, record);
  function enter(candidates: Candidate[]): void {
    for (const it of candidates) all = entered(all, it, record);
  }

  // This is all that code says with no model. Where a fact leaves a doubt, it is only counted.
  for (const find of [replacedCommands, movedPaths, skippedChecks, failingChecks])
    enter((await find(grounds)).map(factAsCandidate));

  if (given) {
    const asking = { ...given, model: noting(errors, given.model) };
    const outage = (): ModelError | undefined => errors.find(({ isTemporary }) => isTemporary);
    const isSurveying = isSurveyDue(grounds, stored, asking);
    if (isSurveying) {
      const { candidates, surveyed } = await survey(grounds, stored, asking);
      enter(candidates);
      if (!outage()) ledger.surveyed = surveyed;
    }
    if (!outage() && (isSurveying || isEditorDue({ ...grounds, all }, asking)))
      all = await edited({ ...grounds, all }, asking);
    if (!outage()) all = await labelled(all, grounds, asking.model);
    if (!outage()) ledger.move = await chosenMove(grounds, stored.move, asking.model);
    // A failure that asking again would only repeat is still owned up to, until there is news.
    const error = outage() ?? errors[0];
    if (error || isSurveying || stored.failure?.isTemporary)
      ledger.failure = error && { message: error.message, isTemporary: error.isTemporary };
  }
  enter(countsIn(record).map(asCandidate));
  enter(moveAsFact(ledger.move, all, grounds).map(factAsCandidate));

  // The model is shown its earlier words, so one session may colour all that it writes from then on.
  const hadWords = stored.entries.some((it) => it.ruling ?? (it.by === 'model' && it.title));
  ledger.isFromGitHub = record.sessionCount === 0 && (stored.isFromGitHub || !hadWords);
  ledger.entries = entriesOf(all);
  return { ledger, weaknesses: await weaknessesOf(all, { ...grounds, ledger }), errors };
}

/** The same model, whose failures are also added to a list. */
function noting<M extends Model>(errors: ModelError[], model: M): M {
  const note = (error: unknown): never => {
    if (error instanceof ModelError) errors.push(error);
    throw error;
  };
  return ((question) => model(question).catch(note)) as M;
}

/** Roughly what a first judgement sends, for a person who is about to pay for it. */
export async function expectedTokens(grounds: Grounds): Promise<number> {
  const surveys = surveyRequests(grounds).requests.map(({ input }) => input);
  // The editor sees the harness, and examples of about a third of the surveys' size.
  const harness = estimateTokenCount(await harnessAsText(grounds));
  return Math.ceil(estimateTokenCount(surveys.join()) * 1.3 + harness + 4000);
}
