import type { Remote } from '../../adapters/github/remote.ts';
import * as github from '../../adapters/github/reviews.ts';
import { settingsOf } from '../../adapters/github/snapshot.ts';
import { forgetCitations } from '../../adapters/store/retention.ts';
import type { Row } from '../../adapters/store/tables.ts';
import { shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import type { ParsedSettings } from '../../core/harness/settings.ts';
import { authorOf, positioned, pullId, type ReviewedPull } from '../../core/record/reviews.ts';
import type { Scope } from '../services.ts';
import { askFor, MOST_IN_A_ROUND, poll, skip, SLICE } from './polling.ts';

const BACKFILLED_DAYS = 30;
// GitHub's clock is not ours, and its listings lag.
const OVERLAP_MS = 5 * 60 * 1000;

export const readReviews = (scope: Scope): Promise<void> => poll('reviews', scope, readSlice);

/** The settings say who counts and what is redacted, so after a change all is read again. */
export async function followSettings(scope: Scope, parsed: ParsedSettings): Promise<void> {
  const { db, isStateless } = scope;
  const used = (await db.repository.find())?.reviewsSettings;
  if (!used || used === hashOf(parsed) || isStateless) return;
  await db.reviews.update({ readAt: null }, { isForgotten: false });
  await db.repository.update({ reviewsSettings: null });
  await askFor('reviews', scope);
}

function hashOf({ settings: { reviews, redact }, settingsFault }: ParsedSettings): string {
  return shortHash(JSON.stringify([reviews, redact, Boolean(settingsFault)]));
}

async function list({ db, log, isStateless }: Scope, remote: Remote): Promise<void> {
  const [last, now] = [(await db.repository.find())?.reviewsListedAt, new Date()];
  if (last && (isStateless || (await db.reviews.unread(1)).length > 0)) return;
  const since = new Date(Math.max(Number(last) - OVERLAP_MS, +now - BACKFILLED_DAYS * DAY_MS));
  let room = isStateless ? MOST_IN_A_ROUND : Infinity;
  for await (const page of github.changedPulls(remote, since)) {
    await db.reviews.noteChanged(page.slice(0, room));
    room -= page.length;
    if (room < 0) break;
  }
  if (room < 0) log.warn(`Only the newest ${MOST_IN_A_ROUND} pull requests are read for reviews.`);
  for await (const page of last ? github.pullsWithNewComments(remote, since) : [])
    await db.reviews.noteChanged(page);
  await db.reviews.noteStale();
  await db.repository.update({ reviewsListedAt: now });
}

/** Broken settings stop it, since they say who counts. */
async function readSlice(scope: Scope, remote: Remote): Promise<boolean> {
  const { db } = scope;
  await list(scope, remote);
  const rows = await db.reviews.unread(SLICE);
  if (rows.length === 0) return false;
  const { settings, settingsFault } = await settingsOf(remote);
  await db.repository.update({ reviewsSettings: hashOf({ settings, settingsFault }) });
  if (settingsFault) return false;

  const { sessions } = await db.sessions.inWindow(settings.window);
  async function read(row: Row<'reviews'>): Promise<{ branch?: string; pull?: ReviewedPull }> {
    if (!settings.reviews.read) return {};
    const found = await github.readPull(remote, row.number, {
      settings,
      agentOf: (pull) => authorOf(pull, sessions)?.format ?? row.content?.agent,
    });
    if (!found?.agent || !found.comments) return { branch: found?.branch };
    return { pull: { ...found, agent: found.agent, comments: positioned(found.comments, row) } };
  }
  for (const row of rows) {
    const result = await read(row).catch(skip('reviews', scope, `#${row.number}`));
    const { pull, branch } = result ?? { pull: row.content ?? undefined };
    const kept = pull?.comments.map(({ position }) => position) ?? [];
    if (row.content?.comments.some(({ position }) => !kept.includes(position)))
      await forgetCitations(db, [pullId(row.number)]);
    await db.reviews.save(row, pull, branch);
  }
  return true;
}
