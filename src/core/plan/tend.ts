import { difference, uniq } from 'es-toolkit';
import { shortHash } from '../base/text.ts';
import { editedFiles, wordingOf } from '../harness/files.ts';
import { sharesKey, trialKey } from '../ledger/identity.ts';
import { isTooMild, occurrencesAbout, type Weakness, withoutRoutine } from '../ledger/weakness.ts';
import type { Milestone, Proposal, Withdrawal } from '../proposals/proposal.ts';
import { isSilenced, muteOn } from '../proposals/states.ts';
import type { Revision } from '../proposals/wishes.ts';
import { countSources } from '../record/occurrence.ts';
import { HANDS_OFF, withdrawalComment } from '../report/comments.ts';
import { commitMessage } from '../report/commit.ts';
import { bareDescription, diffBlock, titleOf } from '../report/pull-request.ts';
import { sourceName } from '../report/stories.ts';
import { remedyFor } from './offers.ts';
import type { Action, RepositoryFacts } from './facts.ts';
import { removalsIn } from './removals.ts';
import { endsOfTrials } from './trials.ts';

/** What an open pull request needs, if anything. */
export function tend(stored: Proposal, facts: RepositoryFacts): Action | undefined {
  const { harness, defaultBranch } = facts;
  const pull = facts.pullRequests.get(stored.branch);
  if (!pull || stored.done.includes('hands-off')) return undefined;
  if (!stored.commits.includes(pull.head) || ![stored.base, defaultBranch].includes(pull.base))
    return comment(stored, 'hands-off', HANDS_OFF);
  if (!stored.done.includes('labels')) return { type: 'label', proposal: stored };
  const at = facts.now.toISOString();
  if (isSilenced(stored, facts)) {
    const isFixed = Boolean(muteOn(stored, facts)?.doneAt);
    return withdraw(stored, {
      at,
      reason: `You have ${isFixed ? 'marked it done' : 'muted it'}.`,
      isFixed,
    });
  }
  const revision =
    facts.order?.revision?.branch === stored.branch ? facts.order.revision : undefined;
  if (facts.isEvidencePending && !revision) return undefined;

  const current = refreshed(revision ? reworded(stored, revision) : stored, facts);
  // Forgetting a session empties the description, and what is on GitHub must go too.
  const proposal = {
    ...current,
    body: current.body || bareDescription(current.change),
  };
  const files = editedFiles(proposal.change.edit, harness);
  const fault = files
    ? !stored.isWanted && whyPointless(proposal, facts)
    : { at, reason: 'The text that it changes has been changed by hand.', isFixed: true };
  // A person who has reopened it is not contradicted.
  if (fault) return stored.done.includes('withdrawn') ? undefined : withdraw(stored, fault);
  const hasMoved =
    revision ||
    (!stored.body && !stored.isFrozen) ||
    pull.hasConflicts ||
    pull.base !== defaultBranch ||
    !editedFiles(stored.change.edit, harness);
  if (files && hasMoved) {
    if (stored.isFrozen) return stored.body ? undefined : { type: 'describe', proposal };
    const commit = { files, message: commitMessage(proposal, files, harness) };
    return { type: 'reapply', proposal: { ...proposal, base: defaultBranch }, commit };
  }
  const isDescribed =
    proposal.body === stored.body || shortHash(proposal.body) === stored.described;
  return isDescribed ? undefined : { type: 'describe', proposal };
}

/** Nothing if it has been said. */
export function comment(
  proposal: Proposal,
  milestone: Milestone,
  body: string,
): Action | undefined {
  if (proposal.done.includes(milestone)) return undefined;
  return { type: 'comment', milestone, body, proposal: reached(proposal, milestone) };
}

export function withdraw(proposal: Proposal, withdrawal: Withdrawal): Action {
  const milestone = 'withdrawn';
  const closed = reached({ ...proposal, withdrawal, state: 'closed' }, milestone);
  return { type: 'withdraw', milestone, body: withdrawalComment(withdrawal), proposal: closed };
}

function reached(proposal: Proposal, milestone: Milestone): Proposal {
  return { ...proposal, done: [...proposal.done, milestone] };
}

function reworded(proposal: Proposal, { change, key }: Revision): Proposal {
  const body = proposal.body.replace(diffBlock(proposal.change), () => diffBlock(change));
  return { ...proposal, change, title: titleOf(change), body, revisedFor: key };
}

/** With today's evidence. The change stays, but follows its line if a person has reworded that. */
function refreshed(proposal: Proposal, facts: RepositoryFacts): Proposal {
  if (proposal.change.endsTrial) return proposal;
  const weakness = weaknessOf(proposal, facts);
  if (!weakness || !proposal.exposure || weakness.occurrences.length === 0) return proposal;
  // Another machine may have written the description, from evidence that this one lacks.
  if (
    (facts.isStateless || proposal.described) &&
    difference(proposal.sources, weakness.occurrences.map(sourceName)).length > 0
  )
    return proposal;
  const [old, fresh] = [proposal.change, weakness.change];
  const isSame = fresh && wordingOf(fresh.edit) === wordingOf(old.edit);
  const hasFollowed =
    fresh?.edit.kind === 'amend' &&
    fresh.edit.path === old.edit.path &&
    fresh.headline === old.headline &&
    !editedFiles(old.edit, facts.harness);
  const change =
    fresh && (isSame || hasFollowed)
      ? { ...fresh, isByModel: old.isByModel, replay: isSame ? old.replay : undefined }
      : old;
  const current = remedyFor(weakness, change, facts, proposal.follows);
  return {
    ...proposal,
    ...current,
    described: undefined,
    weakness: {
      ...proposal.weakness,
      ...current.weakness,
      id: proposal.weakness.id,
      title: proposal.weakness.title,
    },
    keys: uniq([...proposal.keys, ...current.keys]),
  };
}

function whyPointless(proposal: Proposal, facts: RepositoryFacts): Withdrawal | undefined {
  const { edit, endsTrial } = proposal.change;
  const { changes, threshold } = facts.harness.settings;
  const at = facts.now.toISOString();
  const because = (reason: string, isFixed = false): Withdrawal => ({ at, reason, isFixed });

  if (!changes.includes(edit.kind))
    return because(`The settings no longer allow \`${edit.kind}\`.`);
  if (edit.kind === 'compress' || (edit.kind === 'move' && !edit.isBack)) return undefined;
  if (edit.kind === 'amend' && !proposal.exposure)
    return weaknessOf(proposal, facts)?.change
      ? undefined
      : because('The path has moved again, or is back.');
  if (
    endsTrial &&
    !facts.trials?.some(({ rule }) => sharesKey({ keys: [trialKey(rule)] }, proposal))
  )
    return because('The rule has been changed by hand.');
  // The other reasons rest on evidence, of which other machines may have more.
  if (facts.isStateless) return undefined;
  if (endsTrial)
    return endsOfTrials(facts).some(
      (it) => sharesKey(it, proposal) && it.change.edit.kind !== edit.kind,
    )
      ? because('Later sessions have turned the counts around.')
      : undefined;
  if (edit.kind === 'remove')
    return removalsIn(facts).some((it) => sharesKey(it, proposal))
      ? undefined
      : because('The reason to remove it has gone.');
  // What `run` opened rests on sessions that a new App has yet to be sent.
  if (proposal.described && facts.audience.sessionCount < facts.harness.settings.window.sessions)
    return undefined;
  if (countSources(occurrencesAbout(proposal, facts.weaknesses)) < threshold)
    return because(
      `The evidence has aged out: fewer than ${threshold} recent sessions or changes show it.`,
    );
  const weakness = weaknessOf(proposal, facts);
  if (!weakness || weakness.verdict === 'change') return undefined;
  if (weakness.state === 'covered' || weakness.state === 'stopped')
    return because(weakness.reason, true);
  // That nothing knows a fix today, as after an upgrade, says nothing against the one that is open.
  const isUnwanted =
    weakness.worth === 'medium' && isTooMild(weakness.worth, facts.harness.settings);
  return isUnwanted || weakness.verdict === 'tell' ? because(weakness.reason) : undefined;
}

/** Of the weaknesses that a proposal holds for, the best that is listed. */
function weaknessOf(proposal: Proposal, { weaknesses }: RepositoryFacts): Weakness | undefined {
  const parts = weaknesses.filter((it) => sharesKey(it, proposal));
  return withoutRoutine(parts).find(({ id }) => id === proposal.weakness.id) ?? parts[0];
}
