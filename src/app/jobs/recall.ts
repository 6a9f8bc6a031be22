import { isDeepStrictEqual } from 'node:util';
import { uniqBy } from 'es-toolkit';
import type { Writings } from '../../adapters/github/own-writings.ts';
import { loadLedger, saveLedger } from '../../adapters/store/ledgers.ts';
import { loadProposals, saveProposal } from '../../adapters/store/proposals.ts';
import { updateRepository } from '../../adapters/store/repositories.ts';
import type { RepositoryId, Store } from '../../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { entryFor } from '../../core/ledger/entry.ts';
import { identityOfId } from '../../core/ledger/importer.ts';
import { ownTextIn, proposalStateIn } from '../../core/proposals/markers.ts';
import { lastHeard } from '../../core/proposals/memory.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import type { Wishes } from '../../core/proposals/wishes.ts';

/** Fills a store with the decisions that the markers on GitHub hold. `earlier` filled it before. */
export async function recall(
  store: Store,
  id: RepositoryId,
  { pulls, state }: Writings,
  earlier?: Writings,
): Promise<void> {
  const { wishes, pushed, weaknesses } = state;
  const proposals = pulls.flatMap((pull) => proposalIn(pull) ?? []);
  const decided = [...proposals.map(({ weakness }) => weakness), ...wishes.muted];
  const unmarked = pulls
    .filter((pull) => !pull.isOpen && !pull.isMerged)
    .flatMap(muteOf)
    .filter((mute) => !decided.some((it) => it.id === mute.id) && !lastHeard(mute.id, state));
  const known = earlier?.pulls.map(proposalIn) ?? [];
  const changed = proposals.filter((it) => !known.some((old) => isDeepStrictEqual(old, it)));
  const all = [...proposals, ...(await loadProposals(store, id))];
  if (pushed && !all.some(({ branch }) => branch === pushed.branch))
    changed.push({ ...pushed, state: 'opening' });
  const ledger = await loadLedger(store, id);
  const carried = weaknesses.map(({ at: _at, isLocal: _isLocal, row: _row, ...it }) =>
    entryFor(it),
  );
  const entries = uniqBy([...ledger.entries, ...carried], (it) => it.id);

  await store.transaction().execute(async (transaction) => {
    for (const proposal of changed) await saveProposal(transaction, id, proposal);
    if (carried.length > 0) await saveLedger(transaction, id, { ...ledger, entries });
    const muted = [...wishes.muted, ...unmarked];
    await updateRepository(transaction, id, { wishes: JSON.stringify({ ...wishes, muted }) });
  });
}

function proposalIn(pull: Writings['pulls'][number]): Proposal | undefined {
  const { number, branch, title, body, isMerged, isAuthorGone } = pull;
  const known = proposalStateIn(body);
  if (!known) return undefined;
  // The next reconcile reads an open proposal's pull request, and so finds what was merged.
  const isSettled = isMerged ? known.merge : known.state === 'closed';
  const state = isSettled ? known.state : 'open';
  // Its author can still edit the marker, so nothing is pushed on its word.
  const frozen = isAuthorGone && { isFrozen: true };
  return {
    ...known,
    ...frozen,
    title,
    body: ownTextIn(body),
    citations: [],
    state,
    number,
    branch,
  };
}

/** People can delete a marker. The branch still names the weakness. */
function muteOf({ branch, title }: Writings['pulls'][number]): Wishes['muted'] {
  const id = /^[\da-f]{8}(?=-)/.exec(branch.slice(BRANCH_PREFIX.length))?.[0];
  return id ? [identityOfId(id, title)] : [];
}
