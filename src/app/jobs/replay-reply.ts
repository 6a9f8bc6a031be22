import { headOfPullRequest } from '../../adapters/github/pull-requests.ts';
import { type Snapshot, snapshotAt } from '../../adapters/github/snapshot.ts';
import { loadSurvey, saveSurvey } from '../../adapters/store/surveys.ts';
import { analysisOf } from '../../core/ask/history.ts';
import { InputError } from '../../core/base/input-error.ts';
import { sharesCause } from '../../core/causes/identity.ts';
import { remainsOf } from '../../core/effect/merge.ts';
import { applyEdit } from '../../core/harness/edit.ts';
import { type Model, ModelError, orModelError } from '../../core/model.ts';
import { type Proposal, removalCause } from '../../core/proposals/proposal.ts';
import { isLineEdit } from '../../core/remedy/replays.ts';
import {
  currentModel,
  hasOutgrown,
  modelBehind,
  replayed,
  sidesOf,
} from '../../core/replay/replay.ts';
import { sentence } from '../../core/report/quoting.ts';
import { replayInWords } from '../../core/report/replay.ts';
import { withReplay } from '../../core/survey/record.ts';
import { loadHistory } from '../history.ts';
import type { JobServices } from '../services.ts';

// The mistake of a merged line may have left the window long ago.
const AS_FAR_BACK = '3650d';

/** Replays a pull request's line as it stands now, on its branch or since its merge. */
export async function replayReply(
  { store, modelFor, modelName = '', lookAgain }: JobServices,
  snapshot: Snapshot,
  { number, id }: { number: number; id?: string },
): Promise<string> {
  const history = await loadHistory(store, snapshot, { since: AS_FAR_BACK });
  const { sessions, harness } = history;
  const proposal = history.app?.proposals.findLast((it) =>
    id ? it.exposure && it.weakness.id.startsWith(id) : it.number === number,
  );
  const edit = proposal?.exposure && proposal.change.edit;
  if (!proposal || !edit || !isLineEdit(edit))
    return 'That works only for a pull request of mine that adds or amends a line.';
  const stored = modelFor(snapshot.id);
  if (!stored) return 'No model is set up, so there is no replay.';

  const { drafts } = await analysisOf(history, sessions, { isWanted: () => true });
  const weakness = drafts.find((it) => sharesCause(it, proposal));
  const { path, ...texts } = await textsOf(proposal, snapshot);
  const team = currentModel(sessions);
  const model: Model = (question) => stored({ ...question, isFresh: true });
  const result =
    weakness &&
    (await orModelError(
      replayed(weakness, sessions, sidesOf(weakness, harness, path, texts), {
        model,
        name: modelName,
        prefers: proposal.merge ? team : modelBehind(weakness, sessions),
      }),
    ));
  if (result instanceof ModelError) return `${sentence(result.message)} Please ask again later.`;
  if (!result) return 'I have no session at hand that shows a moment just before this mistake.';

  const earlier = proposal.change.replay ? [proposal.change.replay] : [];
  const isOutgrown = proposal.merge && result.model === team && hasOutgrown(result, earlier);
  if (!isOutgrown || edit.kind !== 'add') return replayInWords(result);
  const replay = { basis: removalCause(proposal.branch), result };
  await saveSurvey(store, snapshot.id, withReplay(await loadSurvey(store, snapshot.id), replay));
  await lookAgain(snapshot.id);
  return `${replayInWords(result)} That is the model which your newest sessions use, and an earlier one did need the line. So I will offer to remove it.`;
}

/** The file's text without the pull request's line and with it, people's edits included. */
async function textsOf(
  { merge, state, number = 0, change: { edit } }: Proposal,
  snapshot: Snapshot,
): Promise<{ path: string; without?: string; with?: string }> {
  const { harness } = snapshot;
  if (state === 'open') {
    const head = await snapshotAt(snapshot, await headOfPullRequest(snapshot, number));
    const { path } = edit;
    return { path, without: harness.files.get(path), with: head.harness.files.get(path) };
  }
  const [place] = merge ? remainsOf(merge, harness).lines : [];
  if (!place) throw new InputError('That line is neither open for review nor in the harness.');
  const { path, line } = place;
  const lines = [{ before: line.text, after: merge?.removed[0] }];
  const text = harness.files.get(path);
  return { path, without: applyEdit({ kind: 'remove', path, lines }, text), with: text };
}
