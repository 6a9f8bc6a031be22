import type { OwnPullRequest, Writings } from '../../adapters/github/own-writings.ts';
import { saveLedger } from '../../adapters/store/ledgers.ts';
import { saveProposal } from '../../adapters/store/proposals.ts';
import { updateRepository } from '../../adapters/store/repositories.ts';
import type { RepositoryId, Store } from '../../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { entryFor } from '../../core/ledger/entry.ts';
import { identityOfId } from '../../core/ledger/importer.ts';
import { dashboardStateIn, proposalStateIn, withoutMarker } from '../../core/proposals/markers.ts';
import type { Proposal } from '../../core/proposals/proposal.ts';
import { NO_WISHES, type Wishes } from '../../core/proposals/wishes.ts';

/** Fills an empty store with the decisions that the markers on GitHub hold. */
export async function recall(
  store: Store,
  id: RepositoryId,
  { pulls, dashboards }: Writings,
): Promise<void> {
  const state = dashboards.map(({ body }) => dashboardStateIn(body)).find(Boolean);
  const { wishes = NO_WISHES, pushed, weaknesses = [] } = state ?? {};
  const proposals = pulls.flatMap((pull) => proposalIn(pull) ?? []);
  if (pushed && !proposals.some(({ branch }) => branch === pushed.branch))
    proposals.push({ ...pushed, state: 'opening' });
  const decided = [...proposals.map(({ weakness }) => weakness), ...wishes.muted];
  const unmarked = pulls
    .filter((pull) => !pull.isOpen && !pull.isMerged)
    .flatMap(muteOf)
    .filter((mute) => !decided.some((it) => it.id === mute.id));

  await store.transaction().execute(async (transaction) => {
    for (const proposal of proposals) await saveProposal(transaction, id, proposal);
    if (weaknesses.length > 0)
      await saveLedger(transaction, id, { entries: weaknesses.map(entryFor) });
    const muted = [...wishes.muted, ...unmarked];
    await updateRepository(transaction, id, { wishes: JSON.stringify({ ...wishes, muted }) });
  });
}

function proposalIn({
  number,
  branch,
  title,
  body,
  isMerged,
}: OwnPullRequest): Proposal | undefined {
  const known = proposalStateIn(body);
  // The next reconcile reads an open proposal's pull request, and so finds what was merged.
  const state = isMerged && !known?.merge ? 'open' : known?.state;
  const text = { title, body: withoutMarker(body), citations: [] };
  return known && state && { ...known, ...text, state, number, branch };
}

/** People can delete a marker. The branch still names the weakness. */
function muteOf({ branch, title }: OwnPullRequest): Wishes['muted'] {
  const id = /^[\da-f]{8}(?=-)/.exec(branch.slice(BRANCH_PREFIX.length))?.[0];
  return id ? [identityOfId(id, title)] : [];
}
