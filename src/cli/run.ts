import { appendFile, readFile } from 'node:fs/promises';
import { gitSourceOf, parsePairs } from '../adapters/github/checkpoints.ts';
import { rateLimitEnd, statusOf } from '../adapters/github/errors.ts';
import { type CommentEvent, requestIn } from '../adapters/github/issues.ts';
import { hasWriteAccess, kinshipOf, type Repository } from '../adapters/github/remote.ts';
import { settingsOf } from '../adapters/github/snapshot.ts';
import { openWithToken } from '../adapters/github/token.ts';
import * as remotes from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import type { CommandRequest } from '../adapters/store/tables.ts';
import { type RoundResult, runRound } from '../app/round.ts';
import { InputError } from '../core/base/input-error.ts';
import { bullets, paragraphs, section } from '../core/base/layout.ts';
import { plural } from '../core/base/text.ts';
import { savedAsJson } from '../core/effect/savings.ts';
import { wordsToRedact } from '../core/harness/settings.ts';
import { type Action, isUnfinished, type Proposal } from '../core/proposals/proposal.ts';
import { NO_CHANGE, withoutFold } from '../core/report/account.ts';
import { prose } from '../core/report/quoting.ts';
import { type Connected, connectToModel, type ModelOptions } from './model.ts';
import { withholding, wordsIn } from './privacy.ts';
import { gatherSessions, type Published } from './sessions.ts';
import { markdownAsText, type Options, print, withFeedback } from './terminal.ts';

type RunOptions = Options & ModelOptions & { dryRun?: boolean };

type Outcome = {
  repository: Repository;
  /** Why there was no round. */
  reason?: string;
  round?: RoundResult;
  isDryRun?: boolean;
  connected?: Connected;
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

const READ_ONLY =
  "Without write access I cannot tell who has it, so people's reviews and pull requests are left out.";
const ADVICE: Record<number, string> = {
  401: 'Check the token.',
  403: 'The token must be able to write contents, issues and pull requests, and to read actions.',
};

export async function run(args: string[], options: RunOptions): Promise<void> {
  const outcome = await outcomeOf(args, options).catch(explainGitHub);
  const summary = runAsMarkdown(outcome);
  if (process.env.GITHUB_STEP_SUMMARY)
    await appendFile(process.env.GITHUB_STEP_SUMMARY, `${summary}\n`);
  print(options, runAsJson(outcome), markdownAsText(withoutFold(summary, 'run --json')));
}

async function outcomeOf(args: string[], options: RunOptions): Promise<Outcome> {
  const checkout = options.repository;
  const repository = await connect(options);
  const idle = (reason: string): Outcome => ({ repository, reason });

  const isForComment = process.env.GITHUB_EVENT_NAME === 'issue_comment';
  const request = isForComment ? await commandOfJob() : undefined;
  if (isForComment && !request) return idle('The comment holds no command.');
  if (request && !(await hasWriteAccess(repository, request.author)))
    return idle("The comment's author has no write access.");

  return withFeedback(async (feedback) => {
    if (repository.isReadOnly) feedback.warnings.push(READ_ONLY);
    const connected = await connectToModel(options, feedback);
    const parsed = await settingsOf(repository);
    const { settings, settingsFault } = parsed;
    const checkpointPairs = parsePairs(process.env.CHECKPOINT_REPOSITORIES);
    const cloned: Published['cloned'] = new Map();
    const checkpoints = settings.checkpoints.read && { onGitHub: gitSourceOf(repository), cloned };
    const found = await gatherSessions(args, checkout, feedback, { checkpoints });
    // With no sessions, a round can still show a fault of the settings on the dashboard.
    const file = found.length > 0 || !settingsFault ? await settingsFileOf(checkout) : undefined;
    const withhold = found.length > 0 && withholding(file, wordsToRedact(parsed));
    const sessions = withhold ? found.map(({ file: _file, ...session }) => withhold(session)) : [];
    const isDryRun = Boolean(options.dryRun) || settings.dryRun;
    const round = await runRound({
      repository: { ...repository, isDryRun, checkoutWords: wordsIn(file) },
      sessions,
      cloned,
      checkpointPairs,
      model: connected?.model,
      modelName: connected?.name,
      request: options.dryRun ? undefined : request,
      show: feedback.show,
      warnings: feedback.warnings,
    });
    if (typeof round === 'string') return idle(round);
    const isRefused = round.proposals.some((it) => it.state === 'refused' && !it.isPushed);
    if (settingsFault || isRefused) process.exitCode = 1;
    return { repository, round, isDryRun, connected };
  });
}

async function connect(options: RunOptions): Promise<Repository> {
  const targets = await remotes.targetsFor(options);
  const names = remotes.namesOf(targets);
  const token = await remotes.githubToken();
  if (!token) throw new InputError(remotes.NO_TOKEN);
  const access = { token, baseUrl: remotes.githubApiUrl(), isDryRun: Boolean(options.dryRun) };
  const repository = await openWithToken(names, access);
  await remotes.requireKin(targets, () => kinshipOf(repository, names));
  return repository;
}

/** The comment comes from the event's file, so its text never passes through a shell. */
async function commandOfJob(): Promise<CommandRequest | undefined> {
  const event = await readFile(process.env.GITHUB_EVENT_PATH ?? '', 'utf8')
    .then((text) => JSON.parse(text) as CommentEvent & { action: string })
    .catch(() => Promise.reject(new InputError('GITHUB_EVENT_PATH names no readable event.')));
  return event.action === 'created' ? requestIn(event) : undefined;
}

function explainGitHub(error: Error & { request?: { method: string; url: string } }): never {
  if (!statusOf(error) || !error.request) throw error;
  const { method, url } = error.request;
  const limitEnd = rateLimitEnd(error)?.toISOString();
  if (limitEnd) throw new InputError(`GitHub's rate limit is spent. Run again after ${limitEnd}.`);
  const advice =
    ADVICE[statusOf(error) ?? 0] ?? 'Run it again: a round picks up where the last one stopped.';
  throw new InputError(`${method} ${url} failed: ${error.message}\n${advice}`);
}

function runAsJson({ repository, reason, round, isDryRun, connected }: Outcome): object {
  const opening = round?.actions.findLast(({ type }) => type === 'open')?.proposal;
  const open = opening && round ? asItStands(opening, round) : round?.proposals.find(isUnfinished);
  const { number = null, refusal = null, branch, title, body, state } = open ?? {};
  const url = number && `${repository.url}/pull/${number}`;
  return {
    repository: `${repository.repo.owner}/${repository.repo.repo}`,
    dryRun: Boolean(isDryRun),
    skipped: reason ?? null,
    actions: round?.actions.map((it) => ({ type: it.type, branch: it.proposal.branch })) ?? [],
    pullRequest: open ? { number, url, branch, title, body, state, refusal } : null,
    dashboard: round?.dashboard ?? null,
    status: round?.status ?? null,
    saved: round?.savings ? savedAsJson(round.savings) : null,
    modelTokens: connected?.tokensUsed() ?? 0,
  };
}

/** For the terminal, and for the job's summary. */
function runAsMarkdown({ repository, reason, round, isDryRun, connected }: Outcome): string {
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
  const nothing = connected?.hasFailed() ? NO_CHANGE.partial : 'There is nothing to propose.';
  return paragraphs(
    isDryRun && 'This is a dry run. Nothing was written.',
    bullets(steps) || (open ? `Still open: ${named(open)}` : nothing),
    planned && section(prose(planned.title), planned.body),
    round.status ?? undefined,
    round.dashboard ? `The dashboard: ${repository.url}/issues/${round.dashboard}` : undefined,
    connected && `The model used ${plural(connected.tokensUsed(), 'token')}.`,
  );
}

function asItStands(planned: Proposal, { proposals }: RoundResult): Proposal {
  return proposals.find(({ branch }) => branch === planned.branch) ?? planned;
}
