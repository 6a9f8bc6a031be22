import type { Upload } from '../../adapters/upload-reader.ts';
import { failuresIn } from '../../core/record/calls.ts';
import type { Scope } from '../services.ts';
import { askFor } from './polling.ts';

/** Stores a session, and queues its critique. */
export async function takeSession(
  { db, enqueue }: Scope,
  session: Upload,
  uploader: string,
  login?: string,
): Promise<'stored' | 'unchanged' | 'taken'> {
  const { status, rowId } = await db.sessions.save(session, uploader, login);
  if (rowId) await enqueue('critique', rowId);
  return status;
}

/** Records a session's failures, which are counted even when its transcript is no longer at hand. */
export async function critiqueSession(scope: Scope, rowId: string): Promise<void> {
  const row = await scope.db.sessions.find({ rowId });
  if (!row?.session || row.critiquedSize >= row.size) return;
  // It may show that a reviewed pull request is an agent's, which is then read again.
  const { branch } = row.session;
  if (branch && (await scope.db.reviews.update({ readAt: null }, { branch })) > 0)
    await askFor('reviews', scope);
  const critique = { failures: JSON.stringify(failuresIn(row.session)), critiquedSize: row.size };
  await scope.db.changeEvidence((db) => db.sessions.update(critique, { rowId }));
  await scope.lookAgain();
}
