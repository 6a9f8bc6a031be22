import type { Octokit } from '@octokit/rest';
import { InputError } from '../../core/base/input-error.ts';
import { ReserveReached, unless } from './errors.ts';
import { connect, patientFetch } from './fetch.ts';
import { detailsOf, remoteNamed, type Repository, repositoryFrom } from './remote.ts';

export const ACTIONS_BOT = 'github-actions[bot]';
const PAUSE_MS = 200;
const NEVER = new Date(2 ** 32 * 1000);

type Access = { token: string; baseUrl: string; isDryRun: boolean };

/** The first of some repositories that a person's or a job's token can write to. */
export async function openWithToken(fullNames: string[], access: Access): Promise<Repository> {
  const { token, baseUrl, isDryRun } = access;
  const octokit = connect(baseUrl, token, patientFetch(PAUSE_MS));
  const meter: Repository['meter'] = { used: 0, limit: Infinity };
  octokit.hook.before('request', () => {
    meter.isSpent ||= meter.used >= meter.limit;
    if (meter.used >= meter.limit) throw new ReserveReached(NEVER);
    meter.used++;
  });
  // A job's token belongs to no person, and GitHub refuses to say whose it is.
  const person = await unless([403, 404], octokit.rest.users.getAuthenticated());
  let fault = '';
  for (const fullName of fullNames) {
    const details = await detailsOf(remoteNamed(octokit, fullName));
    const isReadOnly = person !== undefined && details?.permissions?.push === false;
    if (!details) fault = `${fullName} does not exist, or the token cannot see it.`;
    else if (details.archived && !isDryRun) fault = `${fullName} is archived.`;
    // Anyone can open an issue in a public repository, and a dashboard there would be spam.
    else if (isReadOnly && !isDryRun)
      fault = `${person?.data.login} has no write access to ${fullName}. Try --dry-run.`;
    else {
      const bot = person?.data.login ?? (await botBehind(octokit));
      return { ...repositoryFrom(details, octokit, bot), isDryRun, isReadOnly, meter };
    }
  }
  throw new InputError(fault);
}

/** A job may use another App's token than its own. Only GraphQL tells which. */
function botBehind(octokit: Octokit): Promise<string> {
  return octokit
    .graphql<{ viewer: { login: string } }>('{ viewer { login } }')
    .then(({ viewer }) => viewer.login.replace(/(?:\[bot\])?$/, '[bot]'))
    .catch(() => ACTIONS_BOT);
}
