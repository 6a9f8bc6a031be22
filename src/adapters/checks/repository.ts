import { runInNewContext } from 'node:vm';
import type { RestEndpointMethodTypes } from '@octokit/rest';
import { BRANCH_PREFIX } from '../../core/base/branch-prefix.ts';
import { groupBy } from '../../core/base/lists.ts';
import { requiresSignatures } from '../github/branches.ts';
import { unless, unlessMissing } from '../github/errors.ts';
import type { Remote } from '../github/remote.ts';
import { type Check, note, ok, problem, unknown, unread } from './check.ts';

type Details = RestEndpointMethodTypes['repos']['get']['response']['data'];
type Rule = { type: string; ruleset_id?: number; parameters?: object };
type Pattern = { operator?: string; pattern?: string; negate?: boolean };

/** GitHub gives the rules for a branch that does not exist yet. */
const BRANCH = `${BRANCH_PREFIX}0a1b2c3d-4e5f`;
const HARMLESS = ['required_linear_history', 'copilot_code_review'];
/** A proposal is pushed straight to its branch, and a revision is pushed by force. */
const REFUSING = `creation update non_fast_forward pull_request merge_queue workflows code_scanning
  required_status_checks required_deployments required_signatures`.split(/\s+/);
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

/** What in a repository's settings would refuse the branch, its commits or the pull request. */
export async function checkRepository(
  remote: Remote,
  details: Details,
  isPerson = false,
): Promise<Check[]> {
  const [{ octokit, repo }, name] = [remote, details.full_name];
  if (details.archived) return [note(`${name} is archived, so it gets no pull request.`)];
  const checks: Check[] = [];
  const tick = 'Tick them under Settings, General, Features.';
  if ('has_pull_requests' in details && details.has_pull_requests === false)
    checks.push(problem(`${name} has pull requests switched off. ${tick}`));
  if (details.has_issues === false)
    checks.push(note(`${name} has issues switched off, so it gets no dashboard. ${tick}`));
  const folder = BRANCH_PREFIX.slice(0, -1);
  if (await unlessMissing(octokit.rest.git.getRef({ ...repo, ref: `heads/${folder}` })))
    checks.push(problem(`${name} has a branch ${folder}, which blocks ${folder}/*. Rename it.`));

  const rules = await checkRules(remote, details, isPerson).catch((error: Error) =>
    error.message.startsWith('Upgrade to GitHub')
      ? [note(`${name} is on a plan without rulesets.`)]
      : unread(`the rulesets of ${name}`, 'Look under Settings, Rules.')(error),
  );
  return [...checks, ...rules];
}

async function checkRules(remote: Remote, details: Details, isPerson: boolean): Promise<Check[]> {
  const [{ octokit, repo }, { full_name: name, default_branch: defaultBranch }] = [remote, details];
  // GitHub signs an App's or a job's commits. A person's are signed if the default branch asks.
  const isSigned = async (): Promise<boolean> =>
    !isPerson || requiresSignatures({ octokit, repo, defaultBranch });
  const { getBranchRules, getRepoRuleset } = octokit.rest.repos;
  const rules: Rule[] = await octokit.paginate(getBranchRules, { ...repo, branch: BRANCH });
  const checks: Check[] = [];
  for (const [ruleset_id, own] of groupBy(rules, (it) => it.ruleset_id ?? 0)) {
    const ruleset = (await getRepoRuleset({ ...repo, ruleset_id }).catch(() => undefined))?.data;
    const where = `In ${name}, the ruleset "${ruleset?.name ?? ruleset_id}"`;
    const remedy = `Under Settings, Rules, exclude ${BRANCH_PREFIX}* from it, or add a bypass.`;
    if (['always', 'exempt'].includes(ruleset?.current_user_can_bypass ?? '')) {
      if (isPerson)
        checks.push(unknown(`${where} lets you bypass it, but may refuse the Action. ${remedy}`));
      continue;
    }
    for (const { type, parameters } of own) {
      if (HARMLESS.includes(type) || (type === 'required_signatures' && (await isSigned())))
        continue;
      const fits = type === 'branch_name_pattern' ? branchFits(parameters) : undefined;
      const rule = REFUSING.includes(type) ? type : `${type} ${JSON.stringify(parameters)}`;
      if (type === 'deletion')
        checks.push(note(`${where} keeps old branches from being deleted. ${remedy}`));
      else if (REFUSING.includes(type) || fits === false)
        checks.push(problem(`${where} would refuse a push, by its rule ${rule}. ${remedy}`));
      // The rest depend on a commit's message, addresses or files.
      else if (!fits)
        checks.push(unknown(`${where} may refuse a commit, by its rule ${rule}. ${remedy}`));
    }
  }
  return checks.length > 0 ? checks : [ok(`No ruleset of ${name} refuses ${BRANCH_PREFIX}*.`)];
}

/** Undefined for a pattern that JavaScript reads otherwise than GitHub, or takes too long over. */
function branchFits({ operator, pattern = '', negate = false }: Pattern = {}): boolean | undefined {
  if (operator === 'starts_with') return BRANCH.startsWith(pattern) !== negate;
  if (operator === 'ends_with') return BRANCH.endsWith(pattern) !== negate;
  if (operator === 'contains') return BRANCH.includes(pattern) !== negate;
  try {
    const context = { expression: new RegExp(pattern, 'u'), BRANCH };
    return runInNewContext('expression.test(BRANCH)', context, { timeout: 200 }) !== negate;
  } catch {
    return undefined;
  }
}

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
    const setting = 'whether Actions may open pull requests, which takes an admin';
    checks.push(...(await checkActions(remote, hasWorkflow).catch(unread(setting, ALLOW_ACTIONS))));
    return [...checks, ...(await checkRepository(remote, found.data, isPerson))];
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
