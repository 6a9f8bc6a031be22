import { sql } from 'kysely';
import type { Proposal } from '../../core/proposals/proposal.ts';
import { rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

export async function loadProposals(store: Store, repositoryId: RepositoryId): Promise<Proposal[]> {
  const rows = await rowsOf(store, 'proposals', repositoryId)
    .select(['branch', 'state', 'number', 'content'])
    .orderBy('createdAt')
    .execute();
  return rows.map(({ content, number, ...row }) => ({
    ...content,
    ...row,
    number: number ?? undefined,
  }));
}

export async function saveProposal(
  store: Store,
  repositoryId: RepositoryId,
  proposal: Proposal,
): Promise<void> {
  const { branch, state, number, ...content } = proposal;
  const current = {
    state,
    number,
    content: JSON.stringify(content),
    createdAt: new Date(proposal.at),
  };
  await store
    .insertInto('proposals')
    .values({ repositoryId, branch, ...current })
    .onConflict((conflict) => conflict.columns(['repositoryId', 'branch']).doUpdateSet(current))
    .execute();
}

/** Closed proposals are not polled, so mark one as open when its pull request is merged later. */
export async function reopenProposal(
  store: Store,
  repositoryId: RepositoryId,
  number: number,
): Promise<void> {
  await store
    .updateTable('proposals')
    .set({ state: 'open' })
    .where('repositoryId', '=', repositoryId)
    .where('number', '=', number)
    .where('state', '=', 'closed')
    .execute();
}

export async function amendProposal(
  store: Store,
  repositoryId: RepositoryId,
  branch: string,
  fields: Pick<Partial<Proposal>, 'commits' | 'refusal' | 'isFrozen' | 'change'>,
): Promise<void> {
  await store
    .updateTable('proposals')
    .set({ content: sql`content || ${JSON.stringify(fields)}::jsonb` })
    .where('repositoryId', '=', repositoryId)
    .where('branch', '=', branch)
    .execute();
}

export async function deleteProposal(
  store: Store,
  repositoryId: RepositoryId,
  branch: string,
): Promise<void> {
  await store
    .deleteFrom('proposals')
    .where('repositoryId', '=', repositoryId)
    .where('branch', '=', branch)
    .execute();
}
