import { compact, uniq, uniqBy } from 'es-toolkit';
import { bullets, paragraphs, section } from '../base/layout.ts';
import { listed, plural } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { savingsIn } from '../effect/savings.ts';
import type { Trial } from '../effect/trials.ts';
import { rulesSizes, type Size, sizeInWords } from '../harness/budget.ts';
import { isGuardBehind } from '../harness/rules-file.ts';
import { GUARD_PATH } from '../harness/wiring.ts';
import type { Coverage, Overview } from '../proposals/facts.ts';
import { isUnfinished, type Proposal } from '../proposals/proposal.ts';
import { AGENT_NAMES, type Format } from '../sessions/session.ts';
import { accountOf, accountText, firstFew, inGroup, LISTED, NO_CHANGE } from './account.ts';
import { joiningLines } from './joining.ts';
import { code, codeBlock, prose, sentence } from './quoting.ts';
import { savedText } from './saved.ts';

export const DASHBOARD_TITLE = 'Harnessmith dashboard';
export const WITHOUT_A_MODEL =
  'No model is set up, so what people keep correcting goes unread, and most failures are only counted.';
/** A person counts for this long after their last upload. */
export const COVERED_DAYS = 60;
const STOPPED_DAYS = 14;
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
  const needs = upkeepNeeds(facts);
  if (facts.harness.settingsFault) return accountText([], { needs });
  // A mute is undone by its id, so that has to be on record somewhere.
  const account = accountOf(facts);
  for (const item of account) if (item.state === 'muted') item.group = 'decided';
  const isIdle = inGroup(account, 'change').length === 0 && !facts.proposals.some(isUnfinished);
  const trials = facts.trials?.map((it) => `${trialInWords(it)} Verdict: ${it.verdict}.`);
  return paragraphs(
    isIdle && `**${NO_CHANGE[facts.audience.modelUse]}**`,
    accountText(account, { needs, waiting: 'folded' }),
    savings.length > 0 && savedText(savings),
    section('Hook rules that only observe', bullets(trials ?? [])),
    section('What this rests on', basisText(facts)),
  );
}

export function trialInWords({ rule, sessions, hits, sessionsHit, needless }: Trial): string {
  const acted = `have acted **${plural(hits, 'time')}, in ${plural(sessionsHit, 'session')}, ${needless > 0 ? `${needless} of those times` : 'never'} needlessly**`;
  return `The rule ${code(rule.id)} has only observed so far. In the ${plural(sessions, 'session')} read that started after it was committed, it would ${hits > 0 ? acted : '**never** have acted'}.`;
}

export function dryRunText(actions: { type: string; proposal: Proposal }[]): string {
  const steps = actions.map(({ type, proposal }) => `${type}: ${prose(proposal.title)}`);
  return `\n\n${section('This is a dry run. The plan', bullets(steps) || 'Nothing.')}`;
}

/** What needs a person, and is no weakness. */
export function upkeepNeeds(facts: Overview): string[] {
  const { harness, proposals, unreadReviews } = facts;
  const { settings, settingsFault } = harness;
  if (settingsFault)
    return [`**I propose nothing until the settings are mended.** ${prose(settingsFault)}`];
  const last = proposals.at(-1);
  return compact([
    last?.refusal && ['refused', 'open'].includes(last.state) && refusalOf(last),
    isGuardBehind(harness) && GUARD_IS_BEHIND,
    (unreadReviews?.pulls ?? 0) >= settings.threshold && waitingForModel(facts),
  ]);
}

function waitingForModel({ unreadReviews }: Overview): string {
  const { comments = 0, pulls } = unreadReviews ?? {};
  if (!pulls) return '';
  return `${plural(comments, 'review comment')} on ${plural(pulls, 'pull request')} ${comments === 1 ? 'waits' : 'wait'} for a model, which can find what reviewers keep asking for.`;
}

function refusalOf({ state, number, branch, title, isPushed, refusal = '' }: Proposal): string {
  if (isPushed && !number)
    return `"${prose(title)}" is on the branch ${code(branch)}, but Actions may not open pull requests here. ${refusal}`;
  return state === 'open'
    ? `GitHub refused something that I wanted to write to #${number}: ${code(refusal)}`
    : `GitHub refused my pull request "${prose(title)}" on the branch ${code(branch)}: ${code(refusal)} I try again once a day.`;
}

function basisText(facts: Overview): string {
  const { harness, modelTokens, modelNotes = [], isStateless, unreadReviews } = facts;
  const { sessionCount, reviewCount, ciFailures = 0, modelUse } = facts.audience;
  const { window, threshold } = harness.settings;
  const sizeOf = (it: Size & { path: string }): string =>
    `"Project-local rules" in ${code(it.path)}: ${sizeInWords(it, harness.settings)}.`;
  const reviewed = reviewCount ? `, **${plural(reviewCount, 'reviewed pull request')}**` : '';
  return bullets([
    `${isStateless ? 'In this run I saw' : 'I have seen'} **${plural(sessionCount, 'session')}**${reviewed} and **${plural(ciFailures, 'CI failure')}** in the window: the last ${window.sessions} sessions or ${window.days} days, whichever holds more.`,
    ...firstFew(rulesSizes(harness), sizeOf),
    modelTokens === undefined
      ? modelUse === 'none' && WITHOUT_A_MODEL
      : !isStateless && `The model has used ${plural(modelTokens, 'token')} in the last 30 days.`,
    (unreadReviews?.pulls ?? 0) < threshold && waitingForModel(facts),
    ...modelNotes.map(sentence),
  ]);
}

/** The last upload of one agent's session by one uploader. Only a person has a `login`. */
export type LastUpload = {
  uploader: string;
  login: string | null;
  format: Format | null;
  at: Date;
};

/** `uploads` has the newest first. */
export function coverageOf(uploads: LastUpload[], now: Date): Coverage {
  const daysSince = ({ at }: LastUpload): number => (Number(now) - Number(at)) / DAY_MS;
  const recent = uploads.filter((it) => daysSince(it) < COVERED_DAYS);
  const people = uniqBy(recent, (it) => it.login && it.uploader).filter(({ login }) => login);
  return {
    people: people.length,
    agents: uniq(recent.flatMap(({ format }) => format ?? [])).sort(),
    lastUpload: uploads[0]?.at.toISOString() ?? null,
    stopped: people
      .filter((it) => daysSince(it) >= STOPPED_DAYS)
      .map(({ login, at }) => ({ login, lastUpload: at.toISOString() })),
  };
}

export function withoutNames(coverage: Coverage): Coverage {
  return { ...coverage, stopped: coverage.stopped.map((it) => ({ ...it, login: null })) };
}

/** It gives dates and no ages, so that it does not change from day to day. */
export function coverageText(coverage: Coverage): string {
  const { stopped } = coverage;
  const names = stopped.flatMap(({ login, lastUpload }) =>
    login ? `${code(login)} (last on ${lastUpload.slice(0, 10)})` : [],
  );
  if (names.length > LISTED) names.splice(LISTED, Infinity, `${names.length - LISTED} more`);
  const who = names.length > 0 ? `: ${listed(names)}` : '';
  const warning = `**${peopleHave(stopped.length)} stopped**, with no upload for ${STOPPED_DAYS} days${who}. \`harnessmith doctor\` on their machine checks the connection.`;
  return section('Who is covered', bullets([uploadsInWords(coverage), stopped[0] && warning]));
}

function uploadsInWords({ people, agents, lastUpload }: Coverage): string {
  if (!lastUpload) return 'No session has been uploaded.';
  const period = `in the last ${COVERED_DAYS} days`;
  const last = `The last upload came on ${lastUpload.slice(0, 10)}.`;
  if (agents.length === 0) return `No session has been uploaded ${period}. ${last}`;
  const sessions = `Sessions of ${listed(agents.map((it) => AGENT_NAMES[it]))} came ${period}`;
  const who = people > 0 ? `and ${peopleHave(people)} uploaded` : "but none from a person's login";
  return `${sessions}, ${who}. ${last}`;
}

function peopleHave(count: number): string {
  return count === 1 ? '1 person has' : `${count} people have`;
}
