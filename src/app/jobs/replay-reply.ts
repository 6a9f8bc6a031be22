import { pullAt } from '../../adapters/github/pull-requests.ts';
import { snapshotAt } from '../../adapters/github/snapshot.ts';
import { analysisOf } from '../../core/ask/review.ts';
import { modelFault, toModel } from '../../core/door.ts';
import { remainsOf } from '../../core/effect/merge.ts';
import { partsOf } from '../../core/harness/edit.ts';
import { isLineEdit } from '../../core/harness/files.ts';
import { textsAt } from '../../core/harness/harness.ts';
import { sharesKey } from '../../core/ledger/weakness.ts';
import { withReplay } from '../../core/ledger/ledger.ts';
import { ModelError, orModelError } from '../../core/model.ts';
import { removalKey } from '../../core/proposals/proposal.ts';
import * as replays from '../../core/replay/replay.ts';
import { code, sentence } from '../../core/report/quoting.ts';
import { replayInWords } from '../../core/report/pull-request.ts';
import { loadHistory } from '../history.ts';
import type { Seen } from '../services.ts';

// The mistake of a merged line may have left the window long ago.
const AS_FAR_BACK = '3650d';
const NO_MOMENT = 'I have no session at hand that shows a moment just before this mistake.';

/** Replays a pull request's line as it stands now, on its branch or since its merge. */
export async function replayReply(scope: Seen, number: number, id?: string): Promise<string> {
  const { db, snapshot, modelName = '' } = scope;
  const history = await loadHistory(scope, { since: AS_FAR_BACK });
  const { sessions, harness } = history;
  const proposal = history.app?.proposals.findLast((it) =>
    id ? it.exposure && it.weakness.id.startsWith(id) : it.number === number,
  );
  const edit = proposal?.exposure && proposal.change.edit;
  if (!proposal || !edit || !isLineEdit(edit))
    return 'That works only for a pull request of mine that adds or amends a line.';
  const stored = scope.model();
  if (!stored) return 'No model is set up, so there is no replay.';

  const { weaknesses } = await analysisOf(history, sessions, { isWanted: () => true });
  const weakness = weaknesses.find((it) => sharesKey(it, proposal));
  if (!weakness) return NO_MOMENT;
  const { merge, branch, change } = proposal;
  const isOpen = proposal.state === 'open';
  const head = isOpen && (await pullAt(snapshot, proposal.number ?? 0)).head.sha;
  const [place] = merge ? remainsOf(merge, harness).lines : [];
  const paths = partsOf(edit).map(({ path }) => path);
  const proposed = head && (await snapshotAt(snapshot, head));
  const sides = proposed
    ? replays.sidesOf(weakness, harness, { with: textsAt(paths, proposed.harness) })
    : place && replays.sidesOfLine(weakness, harness, place, merge?.removed[0]);
  if (!sides) return 'That line is neither open for review nor in the harness.';

  const model = toModel((question) => stored({ ...question, isFresh: true }), harness);
  const prefers = merge ? replays.currentModel(sessions) : replays.modelBehind(weakness, sessions);
  const asking = { model, name: modelName, prefers };
  const result = await orModelError(replays.replayed(weakness, sessions, sides, asking));
  if (result instanceof ModelError)
    return `${sentence(modelFault(result.message, history.to))} Please ask again later.`;
  if (!result) return NO_MOMENT;

  const earlier = merge && edit.kind === 'add' && change.replay ? [change.replay] : [];
  const isOutgrown = replays.hasOutgrown(result, earlier, weakness, sessions);
  if (merge) {
    const replay = { basis: removalKey(branch), result: isOutgrown ? result : undefined };
    await db.ledger.save(withReplay(history.ledger, replay));
  } else if (head && proposal.commits.includes(head))
    await db.proposals.amend(branch, { change: { ...change, replay: result } });
  await scope.lookAgain();
  return isOutgrown
    ? `The model that your newest sessions use, ${code(result.model)}, got it right without this line at ${result.unaided} of ${result.mistake.moments} real moments, and never made the mistake. An earlier model did need the line. So I will offer to remove it.`
    : replayInWords(result);
}
