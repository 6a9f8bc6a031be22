import { pullAt } from '../../adapters/github/pull-requests.ts';
import { type Snapshot, snapshotAt } from '../../adapters/github/snapshot.ts';
import { saveLedger } from '../../adapters/store/ledgers.ts';
import { amendProposal } from '../../adapters/store/proposals.ts';
import { analysisOf } from '../../core/ask/history.ts';
import { modelFault, toModel } from '../../core/door.ts';
import { remainsOf } from '../../core/effect/merge.ts';
import { partsOf } from '../../core/harness/edit.ts';
import { isLineEdit } from '../../core/harness/files.ts';
import { textsAt } from '../../core/harness/harness.ts';
import { sharesKey } from '../../core/ledger/identity.ts';
import { withReplay } from '../../core/ledger/replays.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import { removalKey } from '../../core/proposals/proposal.ts';
import {
  currentModel,
  hasOutgrown,
  modelBehind,
  replayed,
  sidesOf,
  sidesOfLine,
} from '../../core/replay/replay.ts';
import { code, sentence } from '../../core/report/quoting.ts';
import { replayInWords } from '../../core/report/pull-request.ts';
import { loadHistory } from '../history.ts';
import type { JobServices } from '../services.ts';

// The mistake of a merged line may have left the window long ago.
const AS_FAR_BACK = '3650d';
const NO_MOMENT = 'I have no session at hand that shows a moment just before this mistake.';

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

  const { weaknesses } = await analysisOf(history, sessions, { isWanted: () => true });
  const weakness = weaknesses.find((it) => sharesKey(it, proposal));
  if (!weakness) return NO_MOMENT;
  const { merge, branch, change } = proposal;
  const head = proposal.state === 'open' && (await pullAt(snapshot, proposal.number ?? 0)).head.sha;
  const [place] = merge ? remainsOf(merge, harness).lines : [];
  const paths = partsOf(edit).map(({ path }) => path);
  const sides = head
    ? sidesOf(weakness, harness, {
        with: textsAt(paths, (await snapshotAt(snapshot, head)).harness),
      })
    : place && sidesOfLine(weakness, harness, place, merge?.removed[0]);
  if (!sides) return 'That line is neither open for review nor in the harness.';

  const model = toModel((question) => stored({ ...question, isFresh: true }), harness);
  const prefers = merge ? currentModel(sessions) : modelBehind(weakness, sessions);
  const result = await orModelError(
    replayed(weakness, sessions, sides, { model, name: modelName, prefers }),
  );
  if (result instanceof ModelError)
    return `${sentence(modelFault(result.message, history.to))} Please ask again later.`;
  if (!result) return NO_MOMENT;

  const earlier = merge && edit.kind === 'add' && change.replay ? [change.replay] : [];
  const isOutgrown = hasOutgrown(result, earlier, weakness, sessions);
  if (merge) {
    const replay = { basis: removalKey(branch), result: isOutgrown ? result : undefined };
    await saveLedger(store, snapshot.id, withReplay(history.ledger, replay));
  } else if (head && proposal.commits.includes(head))
    await amendProposal(store, snapshot.id, branch, { change: { ...change, replay: result } });
  await lookAgain(snapshot.id);
  return isOutgrown
    ? `The model that your newest sessions use, ${code(result.model)}, got it right without this line at ${result.unaided} of ${result.mistake.moments} real moments, and never made the mistake. An earlier model did need the line. So I will offer to remove it.`
    : replayInWords(result);
}
