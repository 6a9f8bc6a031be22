import { Octokit } from '@octokit/rest';
import { InputError } from '../../core/base/input-error.ts';
import { type Repository, repositoryFrom } from './app.ts';
import { ReserveReached, unless, unlessMissing } from './errors.ts';
import { patientFetch } from './fetch.ts';

export const ACTIONS_BOT = 'github-actions[bot]';
const PAUSE_MS = 200;
const NEVER = new Date(2 ** 32 * 1000);

type Access = { token: string; baseUrl: string; isDryRun: boolean };

/** The first of some repositories that a person's or a job's token can write to. */
export async function openWithToken(fullNames: string[], access: Access): Promise<Repository> {
  const { token, baseUrl, isDryRun } = access;
  const octokit = new Octokit({
    auth: token,
    baseUrl: baseUrl.replace(/\/$/, ''),
    request: { fetch: patientFetch(PAUSE_MS) },
    // Octokit would print each 404, and most of those are expected.
    log: { debug() {}, info() {}, warn() {}, error() {} },
  });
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
    const [owner = '', repo = ''] = fullName.split('/');
    const details = (await unlessMissing(octokit.rest.repos.get({ owner, repo })))?.data;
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
