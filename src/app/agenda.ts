import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { gitSourceOf, nameOf, type Pairs } from '../adapters/github/checkpoints.ts';
import { unlessMissing } from '../adapters/github/errors.ts';
import { commandsSince } from '../adapters/github/issues.ts';
import type { Writings } from '../adapters/github/own-writings.ts';
import { remoteNamed, type Repository } from '../adapters/github/remote.ts';
import { takeSnapshot } from '../adapters/github/snapshot.ts';
import type { CommandRequest } from '../adapters/store/tables.ts';
import { BRANCH_PREFIX } from '../core/base/branch-prefix.ts';
import { shortHash } from '../core/base/text.ts';
import { DAY_MS } from '../core/base/time.ts';
import { missingReferences } from '../core/harness/dead-references.ts';
import { type Harness, isPartOf, layoutOf } from '../core/harness/harness.ts';
import { basisOf } from '../core/plan/dashboard.ts';
import { type CommentCommand, isMute, isOrder } from '../core/proposals/comment-command.ts';
import { lastHeard, proposalStateIn } from '../core/proposals/markers.ts';

// What a round with no server has to do: which commands wait, and whether anything is new.

const WAITING_DAYS = 7;

type Setup = { checkpointPairs: Pairs; modelName?: string };

/** Whether its answer comes from sessions, CI runs or reviews, and not from the markers and files. */
export function needsEvidence({ command }: CommandRequest): boolean {
  if (command.name === 'retro') return !command.paste;
  return !['help', 'status', 'mute', 'done', 'revise', 'compress'].includes(command.name);
}

/**
 * The job's own command and those that wait, oldest first: their job was cancelled, or another
 * writer overwrote their result. A person's run answers no questions, as those would quote its sessions.
 */
export async function waitingCommands(
  repository: Repository,
  writings: Writings,
  own?: CommandRequest,
): Promise<CommandRequest[]> {
  const since = new Date(Date.now() - WAITING_DAYS * DAY_MS);
  const listed = await commandsSince(repository, since);
  const unlisted = own ? [{ ...own, isAnswered: false, isPutOff: false }] : [];
  const all = uniqBy([...listed, ...unlisted], (it) => it.commentId)
    .map((it) => withWholeId(it, writings))
    .sort((a, b) => a.commentId - b.commentId);
  return all.filter((it, index) => {
    if (it.isAnswered) return repository.hasIssues && isLost(it, all.slice(index + 1), writings);
    if (it.commentId === own?.commentId || isOrder(it.command)) return true;
    return isJob(repository) && !(own && it.isPutOff);
  });
}

export function isJob({ bot }: Repository): boolean {
  return bot.endsWith('[bot]');
}

function isWish(it: CommentCommand): it is Extract<CommentCommand, { id: string }> {
  return isMute(it) || it.name === 'propose';
}

/** Only a whole id means the same to a run that lacks the weakness's evidence. */
function withWholeId<T extends CommandRequest>(request: T, { state }: Writings): T {
  const { command } = request;
  if (!isWish(command)) return request;
  const known = [...state.weaknesses, ...state.wishes.muted].map(({ id }) => id);
  const [id, other] = uniq(known.filter((it) => it.startsWith(command.id)));
  return id && !other ? { ...request, command: { ...command, id } } : request;
}

function isLost(request: CommandRequest, later: CommandRequest[], writings: Writings): boolean {
  const [{ command, commentId }, { state, pulls }] = [request, writings];
  if (!isWish(command)) return false;
  const { id } = command;
  const isOverruled = later.some(({ command: it }) => isWish(it) && it.id === id);
  if (isOverruled || lastHeard(id, state) >= commentId) return false;
  if (command.name === 'done') return true;
  const isMuted = state.wishes.muted.some((it) => !it.doneAt && it.id.startsWith(id));
  const wasProposed = pulls.some(({ branch }) => branch.startsWith(BRANCH_PREFIX + id));
  return command.name === 'mute' ? !isMuted : isMuted || !wasProposed;
}

/** A hash that changes with the harness, failed CI runs, pull requests and checkpoints. */
export async function evidenceHash(repository: Repository, setup: Setup): Promise<string> {
  const { octokit, repo, defaultBranch } = repository;
  const { actions, pulls } = octokit.rest;
  const failures = { ...repo, status: 'failure', per_page: 30 } as const;
  const failed = await actions.listWorkflowRunsForRepo(failures);
  const newestFirst = { state: 'all', sort: 'updated', direction: 'desc' } as const;
  const changed = await pulls.list({ ...repo, ...newestFirst, per_page: 100 });
  const pull = changed.data.find(({ head }) => !head.ref.startsWith(BRANCH_PREFIX));
  const pair = setup.checkpointPairs.get(nameOf(repository));
  const snapshot = await takeSnapshot(repository);
  const all = [
    setup.modelName,
    defaultBranch,
    snapshot && gistOf(snapshot.harness),
    failed.data.workflow_runs.map((it) => [it.id, it.run_attempt]),
    [pull?.number, pull?.updated_at],
    await gitSourceOf(repository).refs(),
    pair && (await unlessMissing(gitSourceOf(remoteNamed(octokit, pair)).refs())),
  ];
  return shortHash(JSON.stringify(all), 16);
}

/** What a commit must change to be news: instructions, hooks, settings, or what instructions name. */
function gistOf(harness: Harness): unknown[] {
  const { files, links, configs, tree, settings, settingsFault, dismissed } = harness;
  const hooks = [...configs].filter(([path]) => isPartOf(harness, path));
  // A path that is gone may move again.
  const placesOf = (path: string): unknown => layoutOf(tree).byName.get(posix.basename(path));
  const dead = missingReferences(harness).map(({ written }) => [written, placesOf(written)]);
  return [...files, ...links, hooks, settings, settingsFault, dismissed, dead];
}

/** Whether all is as the Action left it when it last read everything. */
export function isUnchanged(evidence: string, { pulls, state }: Writings): boolean {
  const now = pulls.flatMap(({ number, body, isOpen, isMerged }) => {
    const at = proposalStateIn(body)?.at;
    const unmerged = isOpen ? 'open' : 'closed';
    return at ? ({ number, at, state: isMerged ? 'merged' : unmerged } as const) : [];
  });
  return state.reading?.basis === basisOf(evidence, now, state.wishes.wanted, new Date());
}
