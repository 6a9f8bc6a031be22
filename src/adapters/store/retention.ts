import { sql } from 'kysely';
import { without } from '../../core/base/lists.ts';
import { pullNumberIn } from '../../core/findings/reviews.ts';
import { shortId } from '../../core/report/citations.ts';
import { withoutSessions } from '../../core/survey/record.ts';
import { loadProposals, saveProposal } from './proposals.ts';
import { insertOnce } from './rows.ts';
import { loadSurvey, saveSurvey } from './surveys.ts';
import type { RepositoryId, Store } from './tables.ts';

const BATCH = 500;

/** What was uploaded before a time goes. A session's findings stay, without people's and agents' words. */
export async function expire(store: Store, before: Date): Promise<void> {
  const expired = store
    .selectFrom('sessions')
    .select(['rowId', 'findings'])
    .where('uploadedAt', '<', before)
    .where('session', 'is not', null)
    .limit(BATCH);
  for (let rows; (rows = await expired.execute()).length > 0;) {
    for (const { rowId, findings } of rows) {
      const kept = findings.map((it) =>
        it.speaker === 'tool' ? it : { ...it, quote: '(expired)' },
      );
      await store
        .updateTable('sessions')
        .set({
          session: null,
          findings: JSON.stringify(kept),
          critiquedSize: sql`size`,
          isOutdated: false,
        })
        .where('rowId', '=', rowId)
        .where('uploadedAt', '<', before)
        .execute();
    }
  }
  await store
    .deleteFrom('ciRuns')
    .where('at', '<', before)
    .where('createdAt', '<', before)
    .execute();
  await store
    .deleteFrom('reviews')
    .where('updatedAt', '<', before)
    .where('isForgotten', '=', false)
    .execute();
  await store.deleteFrom('modelAnswers').where('createdAt', '<', before).execute();
  await store.deleteFrom('requests').where('createdAt', '<', before).execute();
  await store.deleteFrom('jobFailures').where('at', '<', before).execute();
}

/** Some sessions or pull requests' reviews, with their findings, their citations, and the model's answers that may quote them. */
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
    await transaction
      .deleteFrom('modelAnswers')
      .where('repositoryId', '=', repositoryId)
      .where('job', 'in', ['critique', 'survey', 'retro', 'remedy', 'replay'])
      .execute();
    const survey = await loadSurvey(transaction, repositoryId);
    await saveSurvey(transaction, repositoryId, withoutSessions(survey, ids));
    await forgetCitations(transaction, repositoryId, ids);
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
        sources: without(proposal.sources, ids.map(shortId)),
      });
  }
}
