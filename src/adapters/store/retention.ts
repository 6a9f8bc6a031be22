import { difference, uniq } from 'es-toolkit';
import { sql } from 'kysely';
import { headlineOf, SOME_MISTAKE, titleFrom } from '../../core/judge/clearance.ts';
import type { Identity } from '../../core/ledger/identity.ts';
import { withoutSessions } from '../../core/ledger/ledger.ts';
import { pullNumberIn } from '../../core/record/reviews.ts';
import { shortId } from '../../core/report/citations.ts';
import { bareDescription, titleOf } from '../../core/report/pull-request.ts';
import { loadLedger, saveLedger } from './ledgers.ts';
import { forgetAnswers } from './model-answers.ts';
import { loadProposals, saveProposal } from './proposals.ts';
import { loadRepository, oweJudgement, updateRepository } from './repositories.ts';
import { saveRetrospective } from './retrospectives.ts';
import { insertOnce, rowsOf } from './rows.ts';
import type { RepositoryId, Store } from './tables.ts';

/** What was uploaded before a time goes. A session's failures stay, which hold nobody's words. */
export async function expire(store: Store, before: Date): Promise<void> {
  const expired = await store
    .updateTable('sessions')
    .set({ session: null, critiquedSize: sql`size` })
    .where('uploadedAt', '<', before)
    .where('session', 'is not', null)
    .returning('repositoryId')
    .execute();
  const ofReviews = await store
    .deleteFrom('reviews')
    .where('updatedAt', '<', before)
    .where('isForgotten', '=', false)
    .returning('repositoryId')
    .execute();
  // What the judge job stored may quote them.
  for (const id of uniq([...expired, ...ofReviews].map(({ repositoryId }) => repositoryId))) {
    await store
      .updateTable('ledgers')
      .set({ judged: null })
      .where('repositoryId', '=', id)
      .execute();
    await oweJudgement(store, id);
  }
  await store
    .deleteFrom('ciRuns')
    .where('at', '<', before)
    .where('createdAt', '<', before)
    .execute();
  await store.deleteFrom('modelAnswers').where('createdAt', '<', before).execute();
  await store.deleteFrom('requests').where('createdAt', '<', before).execute();
  await store.deleteFrom('jobFailures').where('at', '<', before).execute();
}

/** Some sessions or pull requests' reviews, with their failures, their citations, and the model's answers that may quote them. */
export async function forgetSessions(
  store: Store,
  repositoryId: RepositoryId,
  ids: string[],
): Promise<void> {
  await store.transaction().execute(async (transaction) => {
    await transaction
      .deleteFrom('sessions')
      .where('repositoryId', '=', repositoryId)
      .where('id', 'in', ids)
      .execute();
    for (const id of ids)
      await insertOnce(transaction, 'forgottenSessions', { repositoryId, id }).execute();
    // The row stays, so that the comments are not read again.
    await transaction
      .updateTable('reviews')
      .set({ content: null, branch: null, isForgotten: true, readAt: new Date() })
      .where('repositoryId', '=', repositoryId)
      .where(
        'number',
        'in',
        ids.map((id) => pullNumberIn(id) ?? 0),
      )
      .execute();
    await forgetAnswers(transaction, repositoryId);
    await saveLedger(
      transaction,
      repositoryId,
      withoutSessions(await loadLedger(transaction, repositoryId), ids),
    );
    await oweJudgement(transaction, repositoryId);
    await forgetCitations(transaction, repositoryId, ids);
    await forgetWording(transaction, repositoryId, ids);
  });
}

/** The model reads all sessions at once, so nothing shows which of its sentences tell of these. Decisions stay. */
async function forgetWording(store: Store, id: RepositoryId, ids: string[]): Promise<void> {
  const untitled = <T extends Identity>(it: T): T => ({ ...it, title: SOME_MISTAKE });
  for (const it of await loadProposals(store, id)) {
    // Code words a removal, a trial's end and a compression.
    const isRemedy = it.exposure ?? it.change.isByModel;
    const { edit, isByModel } = it.change;
    const change = isByModel
      ? { ...it.change, headline: headlineOf(edit), why: undefined }
      : it.change;
    await saveProposal(store, id, {
      ...it,
      change,
      title: titleOf(change),
      weakness: { ...it.weakness, title: titleFrom([], edit) },
      body: !isRemedy ? it.body : it.number ? '' : bareDescription(change),
      sources: difference(it.sources, ids.map(shortId)),
      withdrawal: it.withdrawal && { ...it.withdrawal, reason: '' },
    });
  }
  for (const { key, content } of await rowsOf(store, 'retrospectives', id).selectAll().execute()) {
    const task = content.sessionIds.some((it) => ids.includes(it)) ? undefined : content.task;
    await saveRetrospective(store, id, key, {
      ...content,
      sessionIds: difference(content.sessionIds, ids),
      task,
      text: '',
      weaknesses: content.weaknesses.map(untitled),
    });
  }
  const { wishes } = (await loadRepository(store, id)) ?? {};
  await updateRepository(store, id, {
    status: null,
    summary: null,
    savings: '[]',
    ...(wishes && { wishes: JSON.stringify({ ...wishes, muted: wishes.muted.map(untitled) }) }),
  });
}

/** Whatever stored text quotes some sessions or reviews. */
export async function forgetCitations(
  store: Store,
  repositoryId: RepositoryId,
  ids: string[],
): Promise<void> {
  for (const session of ids) {
    const citing = JSON.stringify({ citations: [{ session }] });
    await store
      .deleteFrom('retrospectives')
      .where('repositoryId', '=', repositoryId)
      .where(sql<boolean>`(content @> ${citing}::jsonb or content->'task' @> ${citing}::jsonb)`)
      .execute();
  }
  for (const proposal of await loadProposals(store, repositoryId)) {
    const citations = proposal.citations.filter(({ session }) => !ids.includes(session));
    // An open one's description is then written anew. One that is yet to be opened still needs its own.
    const body = proposal.number ? '' : proposal.body;
    if (citations.length < proposal.citations.length)
      await saveProposal(store, repositoryId, {
        ...proposal,
        citations,
        body,
        sources: difference(proposal.sources, ids.map(shortId)),
      });
  }
}
