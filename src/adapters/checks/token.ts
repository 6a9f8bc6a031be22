import { unless, unlessMissing } from '../github/errors.ts';
import type { Remote } from '../github/remote.ts';
import { type Check, note, ok, problem, unknown, unread } from './check.ts';
import { checkRepository } from './repository.ts';

const NEEDS = 'It needs to write contents, issues and pull requests, and to read actions.';
const ALLOW_ACTIONS =
  'Under Settings, Actions, General, "Allow GitHub Actions to create and approve pull requests" must be ticked.';
/** A list that each permission opens. */
const LISTS = {
  contents: 'commits',
  issues: 'issues',
  'pull requests': 'pulls',
  actions: 'actions/runs',
};

/** What `run` and the Action will need of a person's or a job's token, in one repository. */
export function checkToken(remote: Remote, hasWorkflow: boolean): Promise<Check[]> {
  const { octokit, repo } = remote;
  const name = `${repo.owner}/${repo.repo}`;
  const read = async (): Promise<Check[]> => {
    const found = await unlessMissing(octokit.rest.repos.get(repo));
    if (!found) return [problem(`${name} does not exist, or the token cannot see it. ${NEEDS}`)];
    // A job's token belongs to no person.
    const isPerson = await isAllowed(octokit.rest.users.getAuthenticated());
    const checks: Check[] = [];
    for (const [permission, path] of Object.entries(LISTS)) {
      const list = octokit.request(`GET /repos/{owner}/{repo}/${path}`, { ...repo, per_page: 1 });
      if (!(await isAllowed(unlessMissing(list))))
        checks.push(problem(`The token may not read the ${permission} of ${name}. ${NEEDS}`));
    }
    // Only a classic token, such as gh's, tells what it may write.
    const scopes = found.headers['x-oauth-scopes']?.split(/,\s*/);
    if (isPerson && found.data.permissions?.push === false)
      checks.push(problem(`You have no write access to ${name}. Ask for it, or use --dry-run.`));
    else if (!scopes)
      checks.push(unknown(`GitHub does not tell what this token may write. ${NEEDS}`));
    else if (scopes.some((it) => it === 'repo' || (it === 'public_repo' && !found.data.private)))
      checks.push(ok(`The token may write to ${name}.`));
    else checks.push(problem('The token lacks the scope `repo`. Make one that has it.'));
    return [
      ...checks,
      ...(await checkActions(remote, hasWorkflow).catch(
        unread('whether Actions may open pull requests, which takes an admin', ALLOW_ACTIONS),
      )),
      ...(await checkRepository(remote, found.data, isPerson)),
    ];
  };
  return read().catch(unread(name, NEEDS));
}

async function checkActions({ octokit, repo }: Remote, hasWorkflow: boolean): Promise<Check[]> {
  const { data } =
    await octokit.rest.actions.getGithubActionsDefaultWorkflowPermissionsRepository(repo);
  if (data.can_approve_pull_request_reviews) return [ok('Actions may open pull requests.')];
  const message = `Actions may not open pull requests, which the Action needs. ${ALLOW_ACTIONS}`;
  return [hasWorkflow ? problem(message) : note(message)];
}

async function isAllowed(request: Promise<unknown>): Promise<boolean> {
  const answered = request.then(() => true);
  return (await unless([403, 404], answered)) ?? false;
}
