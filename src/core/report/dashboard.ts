import { bullets, paragraphs, section, table } from '../base/layout.ts';
import { compareText, uniqueBy } from '../base/lists.ts';
import { clip, plural } from '../base/text.ts';
import { isOverBudget, rulesSizes, sizeInWords } from '../harness/budget.ts';
import { isGuardBehind } from '../harness/hook-edit.ts';
import { GUARD_PATH } from '../harness/wiring.ts';
import { sharesKey } from '../ledger/identity.ts';
import { occurrencesAbout, withoutRoutine } from '../ledger/weakness.ts';
import type { Overview } from '../proposals/overview.ts';
import type { Proposal } from '../proposals/proposal.ts';
import { savingsIn } from '../proposals/saved.ts';
import { stateOf } from '../proposals/states.ts';
import { countSources } from '../record/occurrence.ts';
import { trialTable } from './hook.ts';
import { code, prose, sentence } from './quoting.ts';
import { savedText } from './saved.ts';
import { lastSeenInWords } from './time.ts';

export const DASHBOARD_TITLE = 'Harnessmith dashboard';
export const WITHOUT_A_MODEL =
  'No model is set up, so what people keep correcting goes unread, and most failures are only counted.';
const LISTED = 25;
const GUARD_IS_BEHIND = `The guard, ${code(GUARD_PATH)}, is behind this release, so it may match rules differently. My next hook change updates it. To do that now, run \`harnessmith init\` and commit.`;

export function dashboardText(facts: Overview): string {
  return `${statusText(facts)}\n\nI edit this issue in place. Close it and I will leave it alone until it is reopened. Comment \`/harnessmith help\` for what you can ask.`;
}

export function statusText(facts: Overview, saved = savedText(savingsIn(facts))): string {
  const { audience, harness } = facts;
  const reviewed = audience.reviewCount
    ? `, **${plural(audience.reviewCount, 'reviewed pull request')}**`
    : '';
  const needs = section('Needs a person', bullets(needsOfAPerson(facts).slice(0, LISTED)));
  if (harness.settingsFault) return needs;
  const { sessions, days } = harness.settings.window;
  return paragraphs(
    saved,
    `${facts.isStateless ? 'In this run I saw' : 'I have seen'} **${plural(audience.sessionCount, 'session')}**${reviewed} and **${plural(audience.ciFailures ?? 0, 'CI failure')}** in the window: the last ${sessions} sessions or ${days} days, whichever holds more.`,
    needs,
    section('Weaknesses', weaknessTable(facts)),
    section('Hook rules that only observe', trialTable(facts.trials)),
    section('Budget', budget(facts)),
  );
}

export function dryRunText(actions: { type: string; proposal: Proposal }[]): string {
  const steps = actions.map(({ type, proposal }) => `- ${type}: ${prose(proposal.title)}`);
  return `\n\n${section('This is a dry run. The plan', steps.join('\n') || 'Nothing.')}`;
}

export function needsOfAPerson(facts: Overview): string[] {
  const { harness, proposals, weaknesses, standings, unreadReviews } = facts;
  if (harness.settingsFault)
    return [`**I propose nothing until the settings are mended.** ${prose(harness.settingsFault)}`];
  const refused = proposals.at(-1);
  const isCompressing = proposals.some(
    ({ state, change }) => state === 'open' && change.edit.kind === 'compress',
  );
  const tells = weaknesses
    .toSorted((a, b) => b.sources - a.sources || compareText(a.id, b.id))
    .flatMap((weakness) => {
      const isOurs =
        ['watching', 'regressed'].includes(stateOf(weakness, facts).state) &&
        !proposals.some((it) => it.state === 'open' && sharesKey(it, weakness));
      if (weakness.verdict !== 'tell' || !isOurs || (weakness.state === 'no room' && isCompressing))
        return [];
      return `${sentence(clip(weakness.title, 300))} (${code(weakness.id)}) ${prose(clip(weakness.reason, 500))}`;
    });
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
    ...tells,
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

function weaknessTable(facts: Overview): string {
  const listed = withoutRoutine(facts.weaknesses);
  const remembered = facts.proposals
    .filter((old) => old.exposure && old.number && !listed.some((it) => sharesKey(it, old)))
    .map(({ weakness, keys }) => ({
      ...weakness,
      keys,
      sources: countSources(occurrencesAbout({ keys }, facts.weaknesses)),
      lastSeen: undefined,
      sessionsSince: 0,
    }));
  const all = uniqueBy([...listed, ...remembered], ({ id }) => id).sort(
    (a, b) => b.sources - a.sources || compareText(a.id, b.id),
  );
  const rows = all.slice(0, LISTED).map((weakness) => {
    const { state, proposal } = stateOf(weakness, facts);
    const link = proposal ? `, #${proposal.number}` : '';
    return [
      code(weakness.id),
      prose(clip(weakness.title, 200)),
      state + link,
      String(weakness.sources),
      lastSeenInWords(weakness),
    ];
  });
  const more = all.length > LISTED && `And ${all.length - LISTED} rarer ones.`;
  return paragraphs(
    table(['Id', 'Weakness', 'State', 'Sessions or changes', 'Last seen'], rows),
    more,
  );
}

function budget(facts: Overview): string {
  const { harness, modelTokens, modelNotes = [], isStateless, unreadReviews } = facts;
  const { settings } = harness;
  const sizes = rulesSizes(harness).slice(0, LISTED);
  return bullets([
    ...sizes.map(
      (it) => `"Project-local rules" in ${code(it.path)}: ${sizeInWords(it, settings)}.`,
    ),
    sizes.length === 0 &&
      `There is no "Project-local rules" section yet. It may hold ${plural(settings.budget.tokens, 'token')}.`,
    modelTokens === undefined
      ? WITHOUT_A_MODEL
      : !isStateless && `The model has used ${plural(modelTokens, 'token')} in the last 30 days.`,
    unreadReviews?.pulls && unreadReviews.pulls < settings.threshold
      ? waitingForModel(unreadReviews)
      : undefined,
    ...modelNotes.map(sentence),
  ]);
}
