import type { Repository } from '../adapters/github/remote.ts';
import type { RoundResult } from '../app/round.ts';
import { bullets, paragraphs, section } from '../core/base/layout.ts';
import { plural } from '../core/base/text.ts';
import { savedAsJson } from '../core/effect/savings.ts';
import type { Action } from '../core/proposals/facts.ts';
import { isUnfinished, type Proposal } from '../core/proposals/proposal.ts';
import { NO_CHANGE } from '../core/report/account.ts';
import { prose } from '../core/report/quoting.ts';

export type Outcome = {
  repository: Repository;
  /** Why there was no round. */
  reason?: string;
  round?: RoundResult;
  isDryRun?: boolean;
  hasFailed?: boolean;
  hasModelFailed?: boolean;
  modelTokens?: number;
};

const VERBS: Record<Action['type'], [done: string, planned: string]> = {
  open: ['Opened', 'Would open'],
  reapply: ['Updated the branch of', 'Would update the branch of'],
  describe: ['Updated the description of', 'Would update the description of'],
  label: ['Labelled', 'Would label'],
  comment: ['Commented on', 'Would comment on'],
  withdraw: ['Withdrew', 'Would withdraw'],
  discard: ['Dropped', 'Would drop'],
};

export function runAsJson({ repository, reason, round, isDryRun, modelTokens }: Outcome): object {
  const asJson = ({ number, branch, title, body, state, refusal }: Proposal): object => ({
    number: number ?? null,
    url: number ? `${repository.url}/pull/${number}` : null,
    branch,
    title,
    body,
    state,
    refusal: refusal ?? null,
  });
  const opening = round?.actions.findLast(({ type }) => type === 'open')?.proposal;
  const open =
    (opening && round && asItStands(opening, round)) ?? round?.proposals.find(isUnfinished);
  return {
    repository: `${repository.repo.owner}/${repository.repo.repo}`,
    dryRun: Boolean(isDryRun),
    skipped: reason ?? null,
    actions: round?.actions.map((it) => ({ type: it.type, branch: it.proposal.branch })) ?? [],
    pullRequest: open ? asJson(open) : null,
    dashboard: round?.dashboard ?? null,
    status: round?.status ?? null,
    saved: round?.savings ? savedAsJson(round.savings) : null,
    modelTokens: modelTokens ?? 0,
  };
}

/** For the terminal, and for the job's summary. */
export function runAsMarkdown(outcome: Outcome): string {
  const { repository, reason, round, isDryRun, hasModelFailed, modelTokens } = outcome;
  if (!round) return `I did nothing. ${reason}`;
  const named = ({ title, number }: Proposal): string =>
    `"${prose(title)}"${number ? `: ${repository.url}/pull/${number}` : ''}`;
  const steps = round.actions.map(({ type, proposal }) => {
    const current = asItStands(proposal, round);
    if (type === 'open' && current.state === 'refused')
      return `${current.isPushed ? 'Pushed the branch for' : 'Could not open'} ${named(current)}`;
    if (type === 'open' && !isDryRun && !isUnfinished(current)) return undefined;
    return `${VERBS[type][isDryRun ? 1 : 0]} ${named(current)}`;
  });
  const open = round.proposals.find(isUnfinished);
  const planned = isDryRun && round.actions.findLast(({ type }) => type === 'open')?.proposal;
  const nothing = hasModelFailed ? NO_CHANGE.partial : 'There is nothing to propose.';
  return paragraphs(
    isDryRun && 'This is a dry run. Nothing was written.',
    bullets(steps) || (open ? `Still open: ${named(open)}` : nothing),
    planned && section(prose(planned.title), planned.body),
    round.status ?? undefined,
    round.dashboard ? `The dashboard: ${repository.url}/issues/${round.dashboard}` : undefined,
    modelTokens !== undefined && `The model used ${plural(modelTokens, 'token')}.`,
  );
}

function asItStands(planned: Proposal, { proposals }: RoundResult): Proposal {
  return proposals.find(({ branch }) => branch === planned.branch) ?? planned;
}
