import { estimateTokenCount } from 'tokenx';
import { type Candidate, type Counted, entered, type Ledger } from '../ledger/entry.ts';
import { entriesOf, opened } from '../ledger/ledger.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { ModelError } from '../model.ts';
import { certainFactsIn } from './certain/facts.ts';
import { asCandidate, countsIn } from './counts.ts';
import { isEditorDue, isSurveyDue } from './due.ts';
import { edited } from './editor.ts';
import type { Asking, Grounds } from './grounds.ts';
import { harnessAsText } from './harness-text.ts';
import { labelled } from './labels.ts';
import { chosenMove, moveAsCandidate } from './moves.ts';
import { survey, surveyRequests } from './survey.ts';
import { weaknessesOf } from './weaknesses.ts';

export type Judgement = {
  /** To be stored, and given to the next call. */
  ledger: Ledger;
  /** Best first. */
  weaknesses: Weakness[];
  errors: ModelError[];
};

/** From a repository's record to its weaknesses. Everything that is shown or proposed comes through here. */
export async function judge(grounds: Grounds, stored: Ledger, asking?: Asking): Promise<Judgement> {
  const { record, harness, decisions = [], remembered = [] } = grounds;
  const enter = (all: Counted[], it: Candidate): Counted[] => entered(all, it, record);
  const errors: ModelError[] = [];
  let { surveyed } = stored;

  let all = await opened(stored, [...decisions, ...remembered], record, harness);
  all = (await certainFactsIn(grounds))
    // The editor may give the entry another title, and this one is code's own.
    .map((it) => ({ ...it, certain: it.certain && { ...it.certain, title: it.title } }))
    .reduce(enter, all);
  const counts = countsIn(record);

  const move = asking ? await chosenMove(grounds, stored.move, asking.model, errors) : stored.move;
  const isSurveying = asking && isSurveyDue(grounds, stored, counts, asking);
  if (isSurveying) {
    const result = await survey(grounds, counts, asking, surveyed);
    all = result.candidates.reduce(enter, all);
    errors.push(...result.errors);
    if (!result.errors.some(({ isTemporary }) => isTemporary)) surveyed = result.surveyed;
  }
  const isAway = (): boolean => errors.some(({ isTemporary }) => isTemporary);
  if (asking && !isAway() && (isSurveying || isEditorDue(all, grounds, asking))) {
    const result = await edited(all, grounds, asking);
    all = result.all;
    errors.push(...result.errors);
  }
  if (asking && !isAway()) all = await labelled(all, grounds, asking.model, errors);
  all = [...counts.map(asCandidate), ...moveAsCandidate(move, all, grounds)].reduce(enter, all);

  // A failure that asking again would only repeat is still owned up to, until there is news.
  const failure =
    asking && (isSurveying || errors[0] || stored.failure?.isTemporary)
      ? failureOf(errors)
      : stored.failure;
  // The model is shown its earlier words, so one session may colour all that it writes from then on.
  const hadWords = stored.entries.some((it) => it.ruling ?? (it.by === 'model' && it.title));
  const isFromGitHub = record.sessionCount === 0 && (stored.isFromGitHub || !hadWords);
  const ledger = { ...stored, entries: entriesOf(all), surveyed, move, failure, isFromGitHub };
  return { ledger, weaknesses: await weaknessesOf(all, grounds, ledger), errors };
}

function failureOf(errors: ModelError[]): Ledger['failure'] {
  const error = errors.find(({ isTemporary }) => isTemporary) ?? errors[0];
  return error && { message: error.message, isTemporary: error.isTemporary };
}

/** Roughly what a first judgement sends, for a person who is about to pay for it. */
export async function expectedTokens(grounds: Grounds): Promise<number> {
  const surveys = surveyRequests(grounds, countsIn(grounds.record))
    .requests.map(({ input }) => input)
    .join();
  // The editor sees the harness, and examples of about a third of the surveys' size.
  return Math.ceil(
    estimateTokenCount(surveys) * 1.3 + estimateTokenCount(await harnessAsText(grounds)) + 4000,
  );
}
