import { type Remote, writeAccessIn } from '../../adapters/github/app.ts';
import { withinReserve } from '../../adapters/github/errors.ts';
import { changedPulls, pullsWithNewComments, readPull } from '../../adapters/github/reviews.ts';
import { settingsOf } from '../../adapters/github/settings.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import {
  noteChangedPulls,
  noteStalePulls,
  savePull,
  unreadPulls,
} from '../../adapters/store/reviews.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { loadWindow } from '../../adapters/store/window.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { authorOf, positioned } from '../../core/findings/reviews.ts';
import { hiderOf } from '../../core/sessions/withhold.ts';
import type { JobServices } from '../services.ts';

const BACKFILLED_DAYS = 30;
// GitHub's clock is not ours, and its listings lag.
const OVERLAP_MS = 5 * 60 * 1000;
/** Pull requests in one job, so that other repositories get their turn. */
const SLICE = 50;

/** Notes which pull requests have changed, and reads some of them. The rows say what is left. */
export async function readReviews(services: JobServices, id: RepositoryId): Promise<void> {
  const { store, log, pollMs } = services;
  const remote = await services.remoteFor(id);
  const outcome = remote && (await withinReserve(readSlice(services, remote, id)));
  const isPaused = outcome instanceof Date;
  if (isPaused) log.warn("Some reviews are unread, since GitHub's rate limit is nearly spent.");
  if (outcome === true) await askForReviews(services, id);
  else
    await updateRepository(store, id, {
      reviewsDueAt: isPaused ? outcome : new Date(Date.now() + pollMs),
    });
  if (outcome) await services.lookAgain(id);
}

export async function askForReviews(
  { store, queues }: JobServices,
  id: RepositoryId,
): Promise<void> {
  await updateRepository(store, id, { reviewsDueAt: new Date() });
  await queues.reviews.add(id);
}

async function list({ store }: JobServices, remote: Remote, id: RepositoryId): Promise<void> {
  const [last, now] = [(await loadRepository(store, id))?.reviewsListedAt, new Date()];
  const since = new Date(Math.max(Number(last) - OVERLAP_MS, +now - BACKFILLED_DAYS * DAY_MS));
  for await (const page of changedPulls(remote, since)) await noteChangedPulls(store, id, page);
  for await (const page of last ? pullsWithNewComments(remote, since) : [])
    await noteChangedPulls(store, id, page);
  await noteStalePulls(store, id);
  await updateRepository(store, id, { reviewsListedAt: now });
}

/** Whether it read any. Broken settings stop it, since they say who counts. */
async function readSlice(
  services: JobServices,
  remote: Remote,
  id: RepositoryId,
): Promise<boolean> {
  const { store } = services;
  if ((await unreadPulls(store, id, 1)).length === 0) await list(services, remote, id);
  const rows = await unreadPulls(store, id, SLICE);
  if (rows.length === 0) return false;
  const { settings, settingsFault } = await settingsOf(remote);
  if (settingsFault) return false;

  const { sessions } = await loadWindow(store, id, settings.window);
  const reviewers = { canWrite: writeAccessIn(remote), bots: settings.reviews.bots };
  const hide = hiderOf(settings.redact);
  for (const row of rows) {
    const pull = settings.reviews.read ? await readPull(remote, row.number, reviewers) : undefined;
    const agent = pull && (pull.agent ?? authorOf(pull, sessions)?.format ?? row.content?.agent);
    const comments = (pull?.comments ?? []).map((it) => ({
      ...it,
      text: hide(it.text),
      path: it.path && hide(it.path),
      diff: it.diff && hide(it.diff),
    }));
    await savePull(
      store,
      row,
      pull && agent && { ...pull, agent, ...positioned(comments, row.content) },
    );
  }
  return true;
}
