import { difference } from 'es-toolkit';
import { sql } from 'kysely';
import { headlineOf, SOME_MISTAKE, titleFrom } from '../../core/judge/clearance.ts';
import { withoutSessions } from '../../core/ledger/ledger.ts';
import type { Identity } from '../../core/ledger/weakness.ts';
import { pullNumberIn } from '../../core/record/reviews.ts';
import { shortId } from '../../core/report/citations.ts';
import { bareDescription, titleOf } from '../../core/report/pull-request.ts';
import { RepositoryStore } from './repositories.ts';
import { isOneOf } from './sessions.ts';
import { type Store, wholeTable } from './tables.ts';

/** What was uploaded before a time goes. A session's failures stay, which hold nobody's words. */
export async function expire(store: Store, before: Date): Promise<void> {
  const { rows } = await sql<{ id: string }>`
    with sessions as (
      update harnessmith.sessions set session = null, critiqued_size = size
      where uploaded_at < ${before} and session is not null returning repository_id
    ), reviews as (
      delete from harnessmith.reviews
      where updated_at < ${before} and not is_forgotten returning repository_id
    ) select repository_id as id from sessions union select * from reviews`.execute(store);
  // What the judge job stored may quote them.
  for (const { id } of rows)
    await new RepositoryStore(store, id).changeEvidence((db) => db.ledger.update({ judged: null }));
  const [isOld, wasStoredEarly] = [sql`at < ${before}`, sql`created_at < ${before}`];
  await wholeTable(store, 'ciRuns').delete(isOld, wasStoredEarly);
  await wholeTable(store, 'modelAnswers').delete(wasStoredEarly);
  await wholeTable(store, 'requests').delete(wasStoredEarly);
  await wholeTable(store, 'jobFailures').delete(isOld);
}

/** Some sessions or pull requests' reviews, with their failures, their citations, and the model's answers that may quote them. */
export function forgetSessions(own: RepositoryStore, ids: string[]): Promise<void> {
  return own.changeEvidence(async (db) => {
    await db.sessions.delete(isOneOf(ids));
    for (const id of ids) {
      await db.forgotten.insertOnce({ id }).execute();
      // The row stays, so that the comments are not read again.
      const emptied = { content: null, branch: null, isForgotten: true, readAt: new Date() };
      await db.reviews.update(emptied, { number: pullNumberIn(id) ?? 0 });
    }
    await db.modelAnswers.delete();
    await db.ledger.save(withoutSessions(await db.ledger.load(), ids));
    await forgetCitations(db, ids);
    await forgetWording(db, ids);
  });
}

/** The model reads all sessions at once, so nothing shows which of its sentences tell of these. Decisions stay. */
async function forgetWording(db: RepositoryStore, ids: string[]): Promise<void> {
  const untitled = <T extends Identity>(it: T): T => ({ ...it, title: SOME_MISTAKE });
  for (const it of await db.proposals.all()) {
    const { edit, isByModel } = it.change;
    const unworded = isByModel && { headline: headlineOf(edit), why: undefined };
    const change = { ...it.change, ...unworded };
    // Code words a removal, a trial's end and a compression.
    const isRemedy = it.exposure ?? isByModel;
    const bare = it.number ? '' : bareDescription(change);
    await db.proposals.save({
      ...it,
      change,
      title: titleOf(change),
      weakness: { ...it.weakness, title: titleFrom([], edit) },
      body: isRemedy ? bare : it.body,
      sources: difference(it.sources, ids.map(shortId)),
      withdrawal: it.withdrawal && { ...it.withdrawal, reason: '' },
    });
  }
  for (const { key, content } of await db.retrospectives.select().selectAll().execute())
    await db.retrospectives.save(key, {
      ...content,
      sessionIds: difference(content.sessionIds, ids),
      task: content.sessionIds.some((it) => ids.includes(it)) ? undefined : content.task,
      text: '',
      weaknesses: content.weaknesses.map(untitled),
    });
  const old = (await db.repository.find())?.wishes;
  const wishes = old && { ...old, muted: old.muted.map(untitled) };
  await db.repository.update({ status: null, summary: null, savings: '[]', wishes });
}

/** Whatever stored text quotes some sessions or reviews. */
export async function forgetCitations(db: RepositoryStore, ids: string[]): Promise<void> {
  for (const session of ids) {
    const citing = sql`${{ citations: [{ session }] }}::jsonb`;
    await db.retrospectives.delete(sql`content @> ${citing} or content->'task' @> ${citing}`);
  }
  for (const proposal of await db.proposals.all()) {
    const citations = proposal.citations.filter(({ session }) => !ids.includes(session));
    if (citations.length === proposal.citations.length) continue;
    // An open one's description is then written anew. One that is yet to be opened still needs its own.
    const body = proposal.number ? '' : proposal.body;
    const sources = difference(proposal.sources, ids.map(shortId));
    await db.proposals.save({ ...proposal, citations, body, sources });
  }
}
