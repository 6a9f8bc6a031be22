import { appendFile, readFile } from 'node:fs/promises';
import { gitSourceOf, parsePairs } from '../adapters/github/checkpoints.ts';
import { type CommentEvent, requestIn } from '../adapters/github/commands.ts';
import { rateLimitEnd, statusOf } from '../adapters/github/errors.ts';
import { hasWriteAccess, kinshipOf, type Repository } from '../adapters/github/remote.ts';
import { settingsOf } from '../adapters/github/settings.ts';
import { openWithToken } from '../adapters/github/token.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { namesOf, requireKinship, targetsFor } from '../adapters/local/remotes.ts';
import { settingsFileOf } from '../adapters/local/settings-file.ts';
import type { CommandRequest } from '../adapters/store/tables.ts';
import { runRound } from '../app/round.ts';
import { InputError } from '../core/base/input-error.ts';
import { wordsToRedact } from '../core/harness/settings.ts';
import { withoutFold } from '../core/report/account.ts';
import type { Published } from './checkpoints.ts';
import { githubApiUrl, githubToken, NO_TOKEN } from './github-token.ts';
import { markdownAsText } from './markdown.ts';
import { connectToModel, type ModelOptions } from './model.ts';
import { withholding, wordsIn } from './privacy.ts';
import { type Outcome, runAsJson, runAsMarkdown } from './run-output.ts';
import { gatherSessions } from './sessions.ts';
import { print, withFeedback } from './terminal.ts';

type RunOptions = ModelOptions & { repo?: string; to?: string; dryRun?: boolean; json?: boolean };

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
  if (outcome.hasFailed) process.exitCode = 1;
}

async function outcomeOf(args: string[], options: RunOptions): Promise<Outcome> {
  const checkout = options.repo ?? (await repositoryAround());
  const repository = await connect(checkout, options);
  const idle = (reason: string): Outcome => ({ repository, reason });

  const isForComment = process.env.GITHUB_EVENT_NAME === 'issue_comment';
  const request = isForComment ? await commandOfJob() : undefined;
  if (isForComment && !request) return idle('The comment holds no command.');
  if (request && !(await hasWriteAccess(repository, request.author)))
    return idle("The comment's author has no write access.");

  return withFeedback(async (feedback) => {
    if (repository.isReadOnly)
      feedback.warnings.push(
        "Without write access I cannot tell who has it, so people's reviews and pull requests are left out.",
      );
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
    const hasFailed = Boolean(settingsFault) || isRefused;
    const [hasModelFailed, modelTokens] = [connected?.hasFailed(), connected?.tokensUsed()];
    return { repository, round, isDryRun, hasFailed, hasModelFailed, modelTokens };
  });
}

async function connect(checkout: string, options: RunOptions): Promise<Repository> {
  const targets = await targetsFor(checkout, options);
  const names = namesOf(targets);
  const token = await githubToken();
  if (!token) throw new InputError(NO_TOKEN);
  const access = { token, baseUrl: githubApiUrl(), isDryRun: Boolean(options.dryRun) };
  const repository = await openWithToken(names, access);
  await requireKinship(targets, () => kinshipOf(repository, names));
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
