import { isDeepStrictEqual } from 'node:util';
import { omit, uniqBy } from 'es-toolkit';
import type { GitHubApp, InstalledRepository, Owner } from '../../adapters/github/app.ts';
import { ownWritings, type Writings } from '../../adapters/github/own-writings.ts';
import { storedRepositories } from '../../adapters/store/repositories.ts';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { identityOfId } from '../../core/ledger/importer.ts';
import { entryFor } from '../../core/ledger/ledger.ts';
import { lastHeard, ownTextIn, proposalStateIn } from '../../core/proposals/markers.ts';
import type { Proposal, Wishes } from '../../core/proposals/proposal.ts';
import { adopt, type Scope, type Services } from '../services.ts';
import { importRuns } from './intake.ts';
import { askFor } from './polling.ts';

/** Starts on a repository that has just got the App, with its recent CI runs. */
export async function welcome(services: Services, repository: InstalledRepository): Promise<void> {
  const { db, enqueue, lookAgain } = await adopt(services, repository);
  await db.repository.update({ isBackfillOwed: true, removedAt: null });
  await enqueue('backfill');
  await lookAgain();
}

/** Welcomes the repositories that no webhook named. A failure is left to the next sweep. */
export async function welcomeRest(services: Services, app: GitHubApp, owner: Owner): Promise<void> {
  const { installationId } = owner;
  try {
    if (!(await app.isServed(owner))) return;
    const stored = await storedRepositories(services.store, { installationId, removedAt: null });
    const known = new Set(stored.map(({ id }) => id));
    // The count costs one request, and the list one for each hundred repositories.
    if (known.size === (await app.countRepositories(owner))) return;
    for (const repository of await app.repositories(owner))
      if (!known.has(repository.id)) await welcome(services, repository);
  } catch (error) {
    services.log.warn({ err: error, installationId }, 'Could not list the repositories');
  }
}

/** Catches up on a repository that has just got the App: what `run` decided there, its CI, checkpoints and reviews. */
export async function backfill(scope: Scope): Promise<void> {
  const { db } = scope;
  const isNew = !(await db.repository.find())?.wishes?.muted.length && !(await db.proposals.find());
  const repository = isNew && (await scope.open());
  if (repository) await recall(scope, await ownWritings(repository));
  await importRuns(scope);
  await askFor('checkpoints', scope);
  await askFor('reviews', scope);
  await db.repository.update({ isBackfillOwed: false });
  await scope.lookAgain();
}

/** Fills the store with the decisions that the markers on GitHub hold. `earlier` filled it before. */
export async function recall(scope: Scope, writings: Writings, earlier?: Writings): Promise<void> {
  const { pulls, state } = writings;
  const { wishes, pushed, weaknesses } = state;
  const proposals = pulls.flatMap((pull) => proposalIn(pull) ?? []);
  const decided = [...proposals.map(({ weakness }) => weakness), ...wishes.muted];
  const unmarked = pulls
    .filter((pull) => !pull.isOpen && !pull.isMerged)
    .flatMap(muteOf)
    .filter((mute) => !decided.some((it) => it.id === mute.id) && !lastHeard(mute.id, state));
  const known = earlier?.pulls.map(proposalIn) ?? [];
  const changed = proposals.filter((it) => !known.some((old) => isDeepStrictEqual(old, it)));
  const carried = weaknesses.map((it) => entryFor(omit(it, ['at', 'isLocal', 'row'])));

  await scope.db.transaction(async (db) => {
    for (const proposal of changed) await db.proposals.save(proposal);
    if (pushed && !(await db.proposals.find({ branch: pushed.branch })))
      await db.proposals.save({ ...pushed, state: 'opening' });
    const ledger = await db.ledger.load();
    const entries = uniqBy([...ledger.entries, ...carried], (it) => it.id);
    if (carried.length > 0) await db.ledger.save({ ...ledger, entries });
    await db.repository.update({ wishes: { ...wishes, muted: [...wishes.muted, ...unmarked] } });
  });
}

function proposalIn(pull: Writings['pulls'][number]): Proposal | undefined {
  const { number, branch, title, isMerged, isAuthorGone } = pull;
  const [known, body] = [proposalStateIn(pull.body), ownTextIn(pull.body)];
  if (!known) return undefined;
  // The next reconcile reads an open proposal's pull request, and so finds what was merged.
  const isSettled = isMerged ? known.merge : known.state === 'closed';
  const state = isSettled ? known.state : 'open';
  // Its author can still edit the marker, so nothing is pushed on its word.
  const frozen = isAuthorGone && { isFrozen: true };
  return { ...known, ...frozen, title, body, citations: [], state, number, branch };
}

/** People can delete a marker. The branch still names the weakness. */
function muteOf({ branch, title }: Writings['pulls'][number]): Wishes['muted'] {
  const id = /^[\da-f]{8}(?=-)/.exec(branch.slice(BRANCH_PREFIX.length))?.[0];
  return id ? [identityOfId(id, title)] : [];
}
