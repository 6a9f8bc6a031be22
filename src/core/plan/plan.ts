import { compact, difference, omit, union } from 'es-toolkit';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { toRepository } from '../door.ts';
import { sourceKindOf } from '../effect/sources.ts';
import { editedFiles, isLineEdit, wordingOf } from '../harness/edit.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { isTooMild, occurrencesAbout, sharesKey, trialKey } from '../ledger/weakness.ts';
import { isSilenced, muteOn } from '../proposals/decisions.ts';
import type { RepositoryFacts } from '../proposals/facts.ts';
import { type Action, isDeclined, isUnfinished, type Milestone } from '../proposals/proposal.ts';
import type { Offer, Proposal, Revision, Withdrawal } from '../proposals/proposal.ts';
import { countSources } from '../record/occurrence.ts';
import { sourceName } from '../report/citations.ts';
import { bareDescription, commitMessage, diffBlock, titleOf } from '../report/pull-request.ts';
import { prose } from '../report/quoting.ts';
import { effectComment } from '../report/saved.ts';
import { endsOfTrials, isSameEdit, offersIn, remedyFor, removalsIn } from './offers.ts';

const DECLINED =
  'I take this as a no, and will not propose it again. To undo that, reopen this pull request.';
const HANDS_OFF =
  'Someone else has changed this branch or its base, so it is yours now: I will not write to it again. If you merge it, I will follow the text that you merged.';

/** Everything that the App does to a repository's pull requests is decided here. */
export function plan(facts: RepositoryFacts): Action[] {
  if (facts.harness.settingsFault) return [];
  const actions = facts.proposals.flatMap((proposal) => followUp(proposal, facts) ?? []);
  const proposals = facts.proposals.flatMap((proposal) => {
    const action = actions.find((it) => it.proposal.branch === proposal.branch);
    return action?.type === 'discard' ? [] : (action?.proposal ?? proposal);
  });
  const next = { ...facts, proposals };
  const [best] = offersIn(next);
  if (!best || obstacleIn(next, best.isWanted)) return actions;
  return compact([...actions, push('open', toProposal(best, next), next)]);
}

/** The weakness whose line is about to be proposed, if a model should replay that first. */
export function aboutToBeProposed(facts: RepositoryFacts): Weakness | undefined {
  const { harness, wasModelAway, proposals, weaknesses } = facts;
  if (!harness.settings.replay || wasModelAway || proposals.some(isUnfinished)) return undefined;
  const next = plan(facts).find(({ type }) => type === 'open')?.proposal;
  if (!next?.exposure || next.isWanted || !isLineEdit(next.change.edit)) return undefined;
  return weaknesses.find(({ id, isReplayed }) => id === next.weakness.id && !isReplayed);
}

/** Why no pull request may be opened now, if anything is in the way. */
export function obstacleIn(facts: RepositoryFacts, isWanted = false): string | undefined {
  const { proposals, pullRequests, harness, now } = facts;
  const within = (days: number): Proposal[] =>
    proposals.filter(({ at }) => Number(now) - Date.parse(at) < days * DAY_MS);
  // After a restore from a backup, GitHub can have a pull request that the store lacks.
  const isUnknownOpen = [...pullRequests].some(
    ([branch, { state }]) => state === 'open' && !proposals.some((it) => it.branch === branch),
  );
  const current = proposals.find(isUnfinished);
  if (isUnknownOpen || current)
    return `I keep one pull request open at a time, and ${current?.number ? `#${current.number}` : 'another'} is`;
  if (within(1).some(({ state }) => state === 'refused')) return 'GitHub refused the last one';
  if (isWanted) return undefined;
  if (facts.isEvidencePending) return 'sessions are still being read';
  const opened = within(7).filter(({ number }) => number).length;
  const isUsedUp = opened >= harness.settings.budget.pullRequestsPerWeek;
  return isUsedUp ? "the week's pull requests are used up" : undefined;
}

function toProposal(offer: Offer, facts: RepositoryFacts): Proposal {
  const { proposals, defaultBranch: base, now } = facts;
  const name = `${BRANCH_PREFIX}${offer.weakness.id}-${shortHash(wordingOf(offer.change.edit), 4)}`;
  // A pull request outlives its branch, so a second attempt needs another name.
  const attempts = proposals.filter((it) => it.number && it.branch.startsWith(name)).length;
  const branch = attempts > 0 ? `${name}-${attempts + 1}` : name;
  const commits = proposals.find((it) => it.branch === branch)?.commits ?? [];
  return { ...offer, branch, base, state: 'opening', at: now.toISOString(), commits, done: [] };
}

function followUp(proposal: Proposal, facts: RepositoryFacts): Action | undefined {
  const { state, withdrawal, done, isPushed, exposure } = proposal;
  const discard = { type: 'discard', proposal } as const;
  if (withdrawal && !done.includes('withdrawn')) return withdraw(proposal, withdrawal);
  if (isDeclined(proposal)) return comment(proposal, 'declined', DECLINED);
  if (state === 'open') return tend(proposal, facts);
  if (state === 'opening' && isPushed && isSilenced(proposal, facts)) return discard;
  if (state === 'opening') return push('open', proposal, facts) ?? discard;
  if (facts.isEvidencePending) return undefined;
  if (state === 'refused')
    return isPushed || offersIn(facts).some((it) => sharesKey(it, proposal)) ? undefined : discard;
  const effect = state === 'merged' && facts.standings.get(proposal.branch)?.effect;
  const isIncomplete = facts.wasModelAway && exposure?.type === 'model';
  if (!effect || effect.outcome === 'too early' || isIncomplete) return undefined;
  const report = effectComment(effect, sourceKindOf(exposure), facts.isStateless);
  return comment(proposal, 'effect', report);
}

/** What an open pull request needs, if anything. */
function tend(stored: Proposal, facts: RepositoryFacts): Action | undefined {
  const { harness, defaultBranch, order } = facts;
  const pull = facts.pullRequests.get(stored.branch);
  if (!pull || stored.done.includes('hands-off')) return undefined;
  if (!stored.commits.includes(pull.head) || ![stored.base, defaultBranch].includes(pull.base))
    return comment(stored, 'hands-off', HANDS_OFF);
  if (!stored.done.includes('labels')) return { type: 'label', proposal: stored };
  const at = facts.now.toISOString();
  if (isSilenced(stored, facts)) {
    const isFixed = Boolean(muteOn(stored, facts)?.doneAt);
    const reason = `You have ${isFixed ? 'marked it done' : 'muted it'}.`;
    return withdraw(stored, { at, reason, isFixed });
  }
  const revision = order?.revision?.branch === stored.branch && order.revision;
  if (facts.isEvidencePending && !revision) return undefined;

  const current = refreshed(revision ? reworded(stored, revision) : stored, facts);
  // Forgetting a session empties the description, and what is on GitHub must go too.
  const proposal = { ...current, body: current.body || bareDescription(current.change) };
  const fault = whyPointless(proposal, facts);
  // A person who has reopened it is not contradicted.
  if (fault && stored.done.includes('withdrawn')) return undefined;
  if (fault) return withdraw(stored, { at, isFixed: false, ...fault });
  const hasMoved =
    pull.hasConflicts || pull.base !== defaultBranch || !editedFiles(stored.change.edit, harness);
  if (!stored.isFrozen && (revision || hasMoved || !stored.body))
    return push('reapply', proposal, facts);
  if (stored.body && (revision || hasMoved)) return undefined;
  const isDescribed =
    proposal.body === stored.body || shortHash(proposal.body) === stored.described;
  return isDescribed ? undefined : { type: 'describe', proposal };
}

/** Nothing if its edit no longer applies. */
function push(type: 'open' | 'reapply', it: Proposal, facts: RepositoryFacts): Action | undefined {
  const files = editedFiles(it.change.edit, facts.harness);
  if (!files) return undefined;
  const message = toRepository(commitMessage(it, files, facts.harness), facts.harness);
  return { type, proposal: { ...it, base: facts.defaultBranch }, commit: { files, message } };
}

/** Nothing if it has been said. */
function comment(it: Proposal, milestone: Milestone, body: string): Action | undefined {
  if (it.done.includes(milestone)) return undefined;
  return { type: 'comment', milestone, body, proposal: { ...it, done: [...it.done, milestone] } };
}

export function withdraw(it: Proposal, withdrawal: Withdrawal): Action {
  const done: Milestone[] = [...it.done, 'withdrawn'];
  const proposal: Proposal = { ...it, withdrawal, state: 'closed', done };
  const body = `I am withdrawing this. ${prose(withdrawal.reason)}`;
  return { type: 'withdraw', milestone: 'withdrawn', body, proposal };
}

function reworded(proposal: Proposal, { change, key }: Revision): Proposal {
  const body = proposal.body.replace(diffBlock(proposal.change), () => diffBlock(change));
  return { ...proposal, change, title: titleOf(change), body, revisedFor: key };
}

/** With today's evidence. The change stays, but follows its line if a person has reworded that. */
function refreshed(proposal: Proposal, facts: RepositoryFacts): Proposal {
  const { change: old, exposure, sources, described, follows } = proposal;
  const weakness = weaknessOf(proposal, facts);
  if (old.endsTrial || !exposure || !weakness?.occurrences.length) return proposal;
  // Another machine may have written the description, from evidence that this one lacks.
  const unseen = difference(sources, weakness.occurrences.map(sourceName));
  if ((facts.isStateless || described) && unseen.length > 0) return proposal;
  const fresh = weakness.change;
  const isSame = fresh && isSameEdit(proposal, fresh);
  const hasFollowed =
    fresh?.edit.kind === 'amend' &&
    fresh.edit.path === old.edit.path &&
    fresh.headline === old.headline &&
    !editedFiles(old.edit, facts.harness);
  const kept = { isByModel: old.isByModel, replay: isSame ? old.replay : undefined };
  const change = fresh && (isSame || hasFollowed) ? { ...fresh, ...kept } : old;
  const current = remedyFor(weakness, change, facts.audience, follows);
  const known = { ...proposal.weakness, ...omit(current.weakness, ['id', 'title']) };
  const keys = union(proposal.keys, current.keys);
  return { ...proposal, ...current, described: undefined, weakness: known, keys };
}

type Fault = { reason: string; isFixed?: boolean } | false | undefined;

function whyPointless(proposal: Proposal, facts: RepositoryFacts): Fault {
  const { edit, endsTrial } = proposal.change;
  const { settings } = facts.harness;
  const weakness = weaknessOf(proposal, facts);
  if (!editedFiles(edit, facts.harness))
    return { reason: 'The text that it changes has been changed by hand.', isFixed: true };
  if (proposal.isWanted) return undefined;
  if (!settings.changes.includes(edit.kind))
    return { reason: `The settings no longer allow \`${edit.kind}\`.` };
  if (edit.kind === 'compress' || (edit.kind === 'move' && !edit.isBack)) return undefined;
  if (edit.kind === 'amend' && !proposal.exposure)
    return !weakness?.change && { reason: 'The path has moved again, or is back.' };
  if (endsTrial && !facts.trials?.some(({ rule }) => proposal.keys.includes(trialKey(rule))))
    return { reason: 'The rule has been changed by hand.' };
  // The other reasons rest on evidence, of which other machines may have more.
  if (facts.isStateless) return undefined;
  const isOwn = (it: Offer): boolean => sharesKey(it, proposal);
  const isTurned = (it: Offer): boolean => isOwn(it) && it.change.edit.kind !== edit.kind;
  const turned = { reason: 'Later sessions have turned the counts around.' };
  if (endsTrial) return endsOfTrials(facts).some(isTurned) && turned;
  if (edit.kind === 'remove')
    return !removalsIn(facts).some(isOwn) && { reason: 'The reason to remove it has gone.' };
  // What `run` opened rests on sessions that a new App has yet to be sent.
  if (proposal.described && facts.audience.sessionCount < settings.window.sessions)
    return undefined;
  const reason = `The evidence has aged out: fewer than ${settings.threshold} recent sessions or changes show it.`;
  if (countSources(occurrencesAbout(proposal, facts.weaknesses)) < settings.threshold)
    return { reason };
  if (!weakness || weakness.verdict === 'change') return undefined;
  const isFixed = weakness.state === 'covered' || weakness.state === 'stopped';
  // That nothing knows a fix today, as after an upgrade, says nothing against the one that is open.
  const isMild = weakness.worth === 'medium' && isTooMild(weakness.worth, settings);
  return (isFixed || isMild || weakness.verdict === 'tell') && { reason: weakness.reason, isFixed };
}

/** Of the weaknesses that a proposal holds for, the best that is listed. */
function weaknessOf(proposal: Proposal, { weaknesses }: RepositoryFacts): Weakness | undefined {
  const parts = weaknesses.filter((it) => sharesKey(it, proposal));
  return parts.find((it) => it.id === proposal.weakness.id && it.state !== 'routine') ?? parts[0];
}
