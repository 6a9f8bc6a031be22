import { hasWriteAccess, type Person, type Remote } from '../../adapters/github/app.ts';
import {
  changedPulls,
  pullsWithNewComments,
  readComments,
  readPull,
} from '../../adapters/github/reviews.ts';
import { settingsOf } from '../../adapters/github/settings.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import { forgetCitations } from '../../adapters/store/retention.ts';
import {
  noteChangedPulls,
  noteStalePulls,
  readAgain,
  type ReviewRow,
  savePull,
  unreadPulls,
} from '../../adapters/store/reviews.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { loadWindow } from '../../adapters/store/window.ts';
import { shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import type { ParsedSettings } from '../../core/harness/settings.ts';
import { authorOf, positioned, pullId, type ReviewedPull } from '../../core/record/reviews.ts';
import { hiderOf } from '../../core/sessions/withhold.ts';
import type { JobServices } from '../services.ts';
import { askFor, MOST_IN_A_ROUND, orSkipped, poll, SLICE } from './polling.ts';

const BACKFILLED_DAYS = 30;
// GitHub's clock is not ours, and its listings lag.
const OVERLAP_MS = 5 * 60 * 1000;

export function readReviews(services: JobServices, id: RepositoryId): Promise<void> {
  return poll('reviews', services, id, (remote) => readSlice(services, remote, id));
}

/** The settings say who counts and what is redacted, so after a change all is read again. */
export async function followSettings(
  services: JobServices,
  id: RepositoryId,
  parsed: ParsedSettings,
): Promise<void> {
  const used = (await loadRepository(services.store, id))?.reviewsSettings;
  if (!used || used === hashOf(parsed) || services.isStateless) return;
  await readAgain(services.store, id);
  await updateRepository(services.store, id, { reviewsSettings: null });
  await askFor('reviews', services, id);
}

function hashOf({ settings: { reviews, redact }, settingsFault }: ParsedSettings): string {
  return shortHash(JSON.stringify([reviews, redact, Boolean(settingsFault)]));
}

async function list(services: JobServices, remote: Remote, id: RepositoryId): Promise<void> {
  const { store, log, isStateless } = services;
  const [last, now] = [(await loadRepository(store, id))?.reviewsListedAt, new Date()];
  if (last && isStateless) return;
  const since = new Date(Math.max(Number(last) - OVERLAP_MS, +now - BACKFILLED_DAYS * DAY_MS));
  let count = 0;
  for await (const page of changedPulls(remote, since)) {
    await noteChangedPulls(
      store,
      id,
      page.slice(0, isStateless ? MOST_IN_A_ROUND - count : undefined),
    );
    if (!isStateless || (count += page.length) <= MOST_IN_A_ROUND) continue;
    log.warn(`Only the newest ${MOST_IN_A_ROUND} pull requests are read for reviews.`);
    break;
  }
  for await (const page of last ? pullsWithNewComments(remote, since) : [])
    await noteChangedPulls(store, id, page);
  await noteStalePulls(store, id);
  await updateRepository(store, id, { reviewsListedAt: now });
}

/** Broken settings stop it, since they say who counts. */
async function readSlice(
  services: JobServices,
  remote: Remote,
  id: RepositoryId,
): Promise<boolean> {
  const { store } = services;
  const isListed = (await loadRepository(store, id))?.reviewsListedAt;
  if (!isListed || (await unreadPulls(store, id, 1)).length === 0) await list(services, remote, id);
  const rows = await unreadPulls(store, id, SLICE);
  if (rows.length === 0) return false;
  const { settings, settingsFault } = await settingsOf(remote);
  await updateRepository(store, id, { reviewsSettings: hashOf({ settings, settingsFault }) });
  if (settingsFault) return false;

  const { sessions } = await loadWindow(store, id, settings.window);
  const canWrite = (it: Person): Promise<boolean> => hasWriteAccess(remote, it);
  const reviewers = { canWrite, bots: settings.reviews.bots };
  const hide = hiderOf(settings.redact);
  async function read(row: ReviewRow): Promise<{ branch?: string; pull?: ReviewedPull }> {
    const found = settings.reviews.read && (await readPull(remote, row.number, reviewers));
    if (!found) return {};
    const { pull } = found;
    const agent = found.agent ?? authorOf(pull, sessions)?.format ?? row.content?.agent;
    const comments = agent && (await readComments(remote, found, reviewers));
    if (!agent || !comments) return { branch: pull.branch };
    const hidden = comments.map((it) => ({
      ...it,
      text: hide(it.text),
      path: it.path && hide(it.path),
      diff: it.diff && hide(it.diff),
    }));
    return { pull: { ...pull, agent, comments: positioned(hidden, row) } };
  }
  for (const row of rows) {
    const result = await orSkipped('reviews', services, id, `#${row.number}`, read(row));
    const { pull } = result ?? { pull: row.content ?? undefined };
    const kept = pull?.comments.map(({ position }) => position) ?? [];
    if (row.content?.comments.some(({ position }) => !kept.includes(position)))
      await forgetCitations(store, id, [pullId(row.number)]);
    await savePull(store, row, pull, result?.branch);
  }
  return true;
}
