import { bullets, paragraphs, section } from '../base/layout.ts';
import { plural } from '../base/text.ts';
import { isOverBudget, rulesSizes, sizeInWords } from '../harness/budget.ts';
import { isGuardBehind } from '../harness/hook-edit.ts';
import { GUARD_PATH } from '../harness/wiring.ts';

import type { Overview } from '../proposals/overview.ts';
import { isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { savingsIn } from '../proposals/saved.ts';
import { accountOf, type Item } from './account.ts';
import { accountText, inGroup, LISTED, NO_CHANGE } from './account-text.ts';
import { coverageText } from './coverage.ts';
import { trialTable } from './hook.ts';
import { joiningLines } from './joining.ts';
import { code, codeBlock, prose, sentence } from './quoting.ts';
import { savedText } from './saved.ts';

export const DASHBOARD_TITLE = 'Harnessmith dashboard';
export const WITHOUT_A_MODEL =
  'No model is set up, so what people keep correcting goes unread, and most failures are only counted.';

const GUARD_IS_BEHIND = `The guard, ${code(GUARD_PATH)}, is behind this release, so it may match rules differently. My next hook change updates it. To do that now, run \`harnessmith init\` and commit.`;

export function dashboardText(facts: Overview): string {
  return paragraphs(
    statusText(facts),
    facts.coverage && coverageText(facts.coverage),
    facts.publicUrl &&
      `To add your sessions, paste these two lines:\n\n${codeBlock(joiningLines(facts.publicUrl), 'sh')}`,
    'I edit this issue in place. Close it and I will leave it alone until it is reopened. Comment `/harnessmith done ID` once you have dealt with something, or `/harnessmith help` for what else you can ask.',
  );
}

export function statusText(facts: Overview, savings = savingsIn(facts)): string {
  const { audience, harness } = facts;
  const reviewed = audience.reviewCount
    ? `, **${plural(audience.reviewCount, 'reviewed pull request')}**`
    : '';
  const needs = upkeepNeeds(facts);
  if (harness.settingsFault) return accountText([], { needs });
  const isOpen = facts.proposals.some(isUnfinished);
  // A mute is undone by its id, so that has to be on record somewhere.
  const account = accountOf(facts).map((it): Item =>
    it.state === 'muted' ? { ...it, group: 'decided' } : it,
  );
  const { sessions, days } = harness.settings.window;
  return paragraphs(
    inGroup(account, 'change').length === 0 && !isOpen && `**${NO_CHANGE[audience.modelUse]}**`,
    accountText(account, { needs, waiting: 'folded' }),
    savings.length > 0 && savedText(savings),
    section('Hook rules that only observe', trialTable(facts.trials)),
    section(
      'What this rests on',
      bullets([
        `${facts.isStateless ? 'In this run I saw' : 'I have seen'} **${plural(audience.sessionCount, 'session')}**${reviewed} and **${plural(audience.ciFailures ?? 0, 'CI failure')}** in the window: the last ${sessions} sessions or ${days} days, whichever holds more.`,
        ...budget(facts),
      ]),
    ),
  );
}

export function dryRunText(actions: { type: string; proposal: Proposal }[]): string {
  const steps = actions.map(({ type, proposal }) => `- ${type}: ${prose(proposal.title)}`);
  return `\n\n${section('This is a dry run. The plan', steps.join('\n') || 'Nothing.')}`;
}

/** What needs a person, and is no weakness. */
export function upkeepNeeds(facts: Overview): string[] {
  const { harness, proposals, standings, unreadReviews } = facts;
  if (harness.settingsFault)
    return [`**I propose nothing until the settings are mended.** ${prose(harness.settingsFault)}`];
  const refused = proposals.at(-1);
  const isCompressing = proposals.some(
    ({ state, change }) => state === 'open' && change.edit.kind === 'compress',
  );
  return [
    ...(refused?.refusal && ['refused', 'open'].includes(refused.state)
      ? [refusalOf(refused)]
      : []),
    ...rulesSizes(harness)
      .filter(
        (size) => isOverBudget(size, harness.settings) && !isCompressing && standings.size > 0,
      )
      .map(
        ({ path }) =>
          `"Project-local rules" in ${code(path)} is over its budget. Shorten it, or raise the budget.`,
      ),
    ...(isGuardBehind(harness) ? [GUARD_IS_BEHIND] : []),

    ...(unreadReviews && unreadReviews.pulls >= harness.settings.threshold
      ? [waitingForModel(unreadReviews)]
      : []),
  ];
}

function waitingForModel({ comments, pulls }: NonNullable<Overview['unreadReviews']>): string {
  return `${plural(comments, 'review comment')} on ${plural(pulls, 'pull request')} ${comments === 1 ? 'waits' : 'wait'} for a model, which can find what reviewers keep asking for.`;
}

function refusalOf({ state, number, branch, title, isPushed, refusal = '' }: Proposal): string {
  if (isPushed && !number)
    return `"${prose(title)}" is on the branch ${code(branch)}, but Actions may not open pull requests here. ${refusal}`;
  return state === 'open'
    ? `GitHub refused something that I wanted to write to #${number}: ${code(refusal)}`
    : `GitHub refused my pull request "${prose(title)}" on the branch ${code(branch)}: ${code(refusal)} I try again once a day.`;
}

function budget(facts: Overview): (string | false | undefined)[] {
  const { harness, modelTokens, modelNotes = [], isStateless, unreadReviews } = facts;
  const { settings } = harness;
  const sizes = rulesSizes(harness).slice(0, LISTED);
  return [
    ...sizes.map(
      (it) => `"Project-local rules" in ${code(it.path)}: ${sizeInWords(it, settings)}.`,
    ),
    modelTokens === undefined
      ? facts.audience.modelUse === 'none' && WITHOUT_A_MODEL
      : !isStateless && `The model has used ${plural(modelTokens, 'token')} in the last 30 days.`,
    unreadReviews?.pulls && unreadReviews.pulls < settings.threshold
      ? waitingForModel(unreadReviews)
      : undefined,
    ...modelNotes.map(sentence),
  ];
}
