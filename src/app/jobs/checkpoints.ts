import type { Remote } from '../../adapters/github/app.ts';
import { gitSourceOf, nameOf } from '../../adapters/github/checkpoints.ts';
import { unlessMissing } from '../../adapters/github/errors.ts';
import { readFile, settingsOf } from '../../adapters/github/settings.ts';
import {
  dropUnreadCheckpoints,
  isForgotten,
  knownCheckpoints,
  largestCopies,
  noteCheckpoints,
  saveCheckpoint,
  type Unread,
  unreadCheckpoints,
} from '../../adapters/store/checkpoints.ts';
import { loadRepository, updateRepository } from '../../adapters/store/repositories.ts';
import { FROM_GIT, saveSession } from '../../adapters/store/sessions.ts';
import type { RepositoryId } from '../../adapters/store/tables.ts';
import { readUpload, toUpload } from '../../adapters/upload-reader.ts';
import type { NonEmpty } from '../../core/base/lists.ts';
import { plural, shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import {
  ENTIRE_SETTINGS,
  listCheckpoints,
  MOST_CHECKPOINTS,
  newestFirst,
  separateRepositoryIn,
} from '../../core/sessions/checkpoints.ts';
import { type CheckpointReading, readCheckpoint } from '../../core/sessions/read-checkpoint.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import type { JobServices } from '../services.ts';
import { MOST_IN_A_ROUND, orSkipped, poll, SLICE } from './polling.ts';

export function readCheckpoints(services: JobServices, id: RepositoryId): Promise<void> {
  const { store } = services;
  return poll('checkpoints', services, id, async (remote) => {
    const hasRead = await readSlice(services, remote, id);
    // A reconcile waits for the first listing, even if that finds nothing.
    if ((await loadRepository(store, id))?.checkpointsListed === null)
      await updateRepository(store, id, { checkpointsListed: '' });
    return hasRead;
  });
}

/** Whether it read any. Broken settings stop it, since they may name words to redact. */
async function readSlice(services: JobServices, own: Remote, id: RepositoryId): Promise<boolean> {
  const { store, log, queues, checkpointPairs } = services;
  const pair = checkpointPairs.get(nameOf(own));
  // Its sessions are about another repository's code.
  if (!pair && [...checkpointPairs.values()].includes(nameOf(own))) return false;
  const paired = pair ? await openPaired(services, own, id, pair) : undefined;
  const remotes: NonEmpty<Remote> = paired ? [own, paired.remote] : [own];
  const since = Math.max(0, Date.now() - services.retentionDays * DAY_MS);
  if ((await unreadCheckpoints(store, id, 1)).length === 0) {
    const named = separateRepositoryIn(await readFile(own, ENTIRE_SETTINGS));
    if (named && named !== pair && named !== nameOf(own))
      log.warn(
        `${nameOf(own)} keeps its checkpoints in ${named}, which is not read until the two are paired: CHECKPOINT_REPOSITORIES=${nameOf(own)}=${named}`,
      );
    await list(services, remotes, id, since);
  }
  const slice = await unreadCheckpoints(store, id, SLICE);
  if (slice.length === 0) return false;

  const { settings, settingsFault } = await settingsOf(own);
  if (settingsFault || !settings.checkpoints.read || slice.some((it) => !holderOf(it, remotes))) {
    // They are listed anew when they can be read.
    await updateRepository(store, id, { checkpointsListed: null });
    await dropUnreadCheckpoints(store, id);
    return false;
  }
  const words = [...settings.redact, ...(paired?.words ?? [])];
  const reading: Omit<CheckpointReading, 'source'> = {
    since,
    largest: await largestCopies(store, id),
    warn: (warning) => log.warn({ repositoryId: id }, warning),
    read: async (bytes, hints) => JSON.parse((await readUpload(bytes, hints)).json) as Session,
    async keep(whole) {
      if (await isForgotten(store, id, whole.id)) return;
      const session = toUpload(withoutWords(whole, words));
      const saved = await saveSession(store, { repositoryId: id, uploader: FROM_GIT, session });
      if (saved.status === 'stored') await queues.critique.add(saved.rowId, { repositoryId: id });
    },
  };
  for (const checkpoint of slice) {
    const source = gitSourceOf(holderOf(checkpoint, remotes) ?? own);
    const read = readCheckpoint(checkpoint, { ...reading, source });
    const copies = await orSkipped(
      'checkpoints',
      services,
      id,
      `Checkpoint ${checkpoint.id}`,
      read,
    );
    await saveCheckpoint(store, id, checkpoint, copies ?? []);
  }
  return true;
}

function holderOf({ from }: Unread, remotes: Remote[]): Remote | undefined {
  return remotes.find((it) => nameOf(it) === from);
}

async function list(
  { store, log, isStateless }: JobServices,
  remotes: NonEmpty<Remote>,
  id: RepositoryId,
  since: number,
): Promise<void> {
  const held = await Promise.all(
    remotes.map(async (remote) => ({ remote, refs: await gitSourceOf(remote).refs() })),
  );
  const all = held.flatMap(({ refs }) => refs.map(({ sha }) => sha));
  const checkpointsListed = shortHash(all.join(), 16);
  if (
    all.length === 0 ||
    checkpointsListed === (await loadRepository(store, id))?.checkpointsListed
  )
    return;
  const { settings, settingsFault } = await settingsOf(remotes[0]);
  if (settingsFault || !settings.checkpoints.read) return;

  const known = await knownCheckpoints(store, id);
  let found: Unread[] = [];
  for (const { remote, refs } of held) {
    const fresh = await listCheckpoints(
      gitSourceOf(remote),
      refs,
      (it) => log.warn(it),
      known,
      since,
    );
    found = found.concat(fresh.map((it) => ({ ...it, from: nameOf(remote) })));
  }
  const recent = found.sort(newestFirst).filter(({ at }) => !at || at >= since);
  const most = isStateless ? MOST_IN_A_ROUND : MOST_CHECKPOINTS;
  if (recent.length > most)
    log.warn(`Of ${plural(recent.length, 'checkpoint')} on GitHub, the newest ${most} are read.`);
  await store.transaction().execute(async (transaction) => {
    await noteCheckpoints(transaction, id, found, new Set(recent.slice(0, most)));
    await updateRepository(transaction, id, { checkpointsListed });
  });
}

/** The paired repository, and its words to redact. Its rule on quoting is stored before it is read. */
async function openPaired(
  { store, log }: JobServices,
  { octokit }: Remote,
  id: RepositoryId,
  name: string,
): Promise<{ remote: Remote; words: string[] } | undefined> {
  const [owner = '', repo = ''] = name.split('/');
  const remote = { octokit, repo: { owner, repo } };
  const details = (await unlessMissing(octokit.rest.repos.get(remote.repo)))?.data;
  const { settings, settingsFault } = await settingsOf(remote);
  const fault = details ? settingsFault : 'It does not exist, or the App or token has no access.';
  const isStrict = fault || (settings.quoting === 'auto' && !details?.private);
  await updateRepository(store, id, { pairedQuoting: isStrict ? 'commands' : settings.quoting });
  if (fault) log.warn(`The checkpoints in ${name} are not read. ${fault}`);
  return fault || !settings.checkpoints.read ? undefined : { remote, words: settings.redact };
}
