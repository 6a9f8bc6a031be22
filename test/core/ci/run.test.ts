import { expect, test } from 'vitest';
import { fromWorkflowRun } from '../../../src/adapters/github/ci-events.ts';
import { agentBehind, isChange } from '../../../src/core/ci/run.ts';
import { addRun, unformatted } from '../../support/ci.ts';

test.each([
  ['Co-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>', 'copilot'],
  ['Co-Authored-By: Copilot App <223556219+copilot@users.noreply.github.com>', 'copilot'],
  ['Copilot-Session: 0f6c1a52', 'copilot'],
  ['Co-authored-by: Copilot <198982749+Copilot@users.noreply.github.com>', 'copilot'],
  ['Co-authored-by: Copilot <175728472+Copilot@users.noreply.github.com>', undefined],
  ['Thanks to Copilot <223556219+Copilot@users.noreply.github.com>', undefined],
])('a commit that ends in %j is by %s', (trailer, agent) => {
  expect(agentBehind('fix-cart', `Fix the cart\n\n${trailer}`)).toBe(agent);
});

test.each([
  ['dynamic/copilot-swe-agent/copilot', false],
  ['dynamic/agents/copilot-pull-request-reviewer', false],
  ['dynamic/dependabot/dependabot-updates', false],
  ['.github/workflows/dynamic.yml', true],
])('whether a run of %s counts, new or already stored: %s', (path, counts) => {
  const repo = { id: 1, runs: [], default_branch: 'main' };
  const run = addRun(repo, 'copilot/a', [unformatted()]);

  expect(fromWorkflowRun({ ...run, path }, repo) !== undefined).toBe(counts);
  expect(isChange({ ...fromWorkflowRun(run, repo), workflow: path })).toBe(counts);
});
