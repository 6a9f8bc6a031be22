import { gitSourceOf, nameOf } from '../../adapters/github/checkpoints.ts';
import { detailsOf, type Remote, remoteNamed } from '../../adapters/github/remote.ts';
import { fileIn, settingsOf } from '../../adapters/github/snapshot.ts';
import type { Unread } from '../../adapters/store/from-github.ts';
import { FROM_GIT } from '../../adapters/store/sessions.ts';
import { readUpload, toUpload } from '../../adapters/upload-reader.ts';
import type { NonEmpty } from '../../core/base/lists.ts';
import { plural, shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import * as entire from '../../core/sessions/checkpoints.ts';
import { type CheckpointReading, readCheckpoint } from '../../core/sessions/read-checkpoint.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import type { Scope } from '../services.ts';
import { takeSession } from './intake.ts';
import { MOST_IN_A_ROUND, poll, skip, SLICE } from './polling.ts';

/** A separate repository of checkpoints, and its words to redact. */
type Paired = { remote: Remote; words: string[] };

export function readCheckpoints(scope: Scope): Promise<void> {
  return poll('checkpoints', scope, async (_, remote) => {
    const hasRead = await readSlice(scope, remote);
    // A reconcile waits for the first listing, even if that finds nothing.
    await scope.db.repository.update({ checkpointsListed: '' }, { checkpointsListed: null });
    return hasRead;
  });
}

/** Broken settings stop it, since they may name words to redact. */
async function readSlice(scope: Scope, own: Remote): Promise<boolean> {
  const { db, log, checkpointPairs, retentionDays } = scope;
  const name = nameOf(own);
  const pair = checkpointPairs.get(name);
  // Its sessions are about another repository's code.
  if (!pair && [...checkpointPairs.values()].includes(name)) return false;
  const paired = pair ? await openPaired(scope, own, pair) : undefined;
  const remotes: NonEmpty<Remote> = paired ? [own, paired.remote] : [own];
  const since = Math.max(0, Date.now() - retentionDays * DAY_MS);
  if ((await db.checkpoints.unread(1)).length === 0) {
    const named = entire.separateRepositoryIn(await fileIn(own, entire.ENTIRE_SETTINGS));
    const unpaired = `${name} keeps its checkpoints in ${named}, which is not read until the two are paired: CHECKPOINT_REPOSITORIES=${name}=${named}`;
    if (named && named !== pair && named !== name) log.warn(unpaired);
    await list(scope, remotes, since);
  }
  const slice = await db.checkpoints.unread(SLICE);
  if (slice.length === 0) return false;

  const { settings, settingsFault } = await settingsOf(own);
  const holders = new Map(remotes.map((it) => [nameOf(it), it]));
  if (settingsFault || !settings.checkpoints.read || slice.some((it) => !holders.has(it.from))) {
    // They are listed anew when they can be read.
    await db.repository.update({ checkpointsListed: null });
    await db.checkpoints.dropUnread();
    return false;
  }
  const words = [...settings.redact, ...(paired?.words ?? [])];
  const reading: Omit<CheckpointReading, 'source'> = {
    since,
    largest: await db.checkpoints.largestCopies(),
    warn: (warning) => log.warn(warning),
    read: async (bytes, hints) => JSON.parse((await readUpload(bytes, hints)).json) as Session,
    async keep(whole) {
      if (await db.isForgotten(whole.id)) return;
      await takeSession(scope, toUpload(withoutWords(whole, words)), FROM_GIT);
    },
  };
  for (const checkpoint of slice) {
    const source = gitSourceOf(holders.get(checkpoint.from) ?? own);
    const read = readCheckpoint(checkpoint, { ...reading, source });
    const copies = await read.catch(skip('checkpoints', scope, `Checkpoint ${checkpoint.id}`));
    await db.checkpoints.save(checkpoint, copies ?? []);
  }
  return true;
}

async function list(scope: Scope, remotes: NonEmpty<Remote>, since: number): Promise<void> {
  const warn = (warning: string): void => scope.log.warn(warning);
  const held = await Promise.all(
    remotes.map(async (remote) => ({ remote, refs: await gitSourceOf(remote).refs() })),
  );
  const all = held.flatMap(({ refs }) => refs.map(({ sha }) => sha));
  const checkpointsListed = shortHash(all.join(), 16);
  if (all.length === 0 || (await scope.db.repository.find({ checkpointsListed }))) return;
  const { settings, settingsFault } = await settingsOf(remotes[0]);
  if (settingsFault || !settings.checkpoints.read) return;

  const known = await scope.db.checkpoints.known();
  let found: Unread[] = [];
  for (const { remote, refs } of held) {
    const fresh = await entire.listCheckpoints(gitSourceOf(remote), refs, warn, known, since);
    found = found.concat(fresh.map((it) => ({ ...it, from: nameOf(remote) })));
  }
  const recent = found.sort(entire.newestFirst).filter(({ at }) => !at || at >= since);
  const most = scope.isStateless ? MOST_IN_A_ROUND : entire.MOST_CHECKPOINTS;
  if (recent.length > most)
    warn(`Of ${plural(recent.length, 'checkpoint')} on GitHub, the newest ${most} are read.`);
  await scope.db.transaction(async (db) => {
    await db.checkpoints.note(found, new Set(recent.slice(0, most)));
    await db.repository.update({ checkpointsListed });
  });
}

/** Its rule on quoting is stored before it is read. */
async function openPaired(scope: Scope, own: Remote, name: string): Promise<Paired | undefined> {
  const remote = remoteNamed(own.octokit, name);
  const details = await detailsOf(remote);
  const { settings, settingsFault } = await settingsOf(remote);
  const fault = details ? settingsFault : 'It does not exist, or the App or token has no access.';
  const isStrict = fault || (settings.quoting === 'auto' && !details?.private);
  await scope.db.repository.update({ pairedQuoting: isStrict ? 'commands' : settings.quoting });
  if (fault) scope.log.warn(`The checkpoints in ${name} are not read. ${fault}`);
  return fault || !settings.checkpoints.read ? undefined : { remote, words: settings.redact };
}
