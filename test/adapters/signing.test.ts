import { expect, test } from 'vitest';
import { createCommit } from '../../src/adapters/github/branches.ts';
import { openWithToken } from '../../src/adapters/github/token.ts';
import { useGitHub } from '../support/serverless.ts';

const repositoryWith = useGitHub();
const SIGNED = { rules: [{ type: 'deletion' }, { type: 'required_signatures' }] };
const classic = (requiresSignatures) => ({ refUpdateRule: { requiresSignatures } });

test.each([
  ["a person's commit is signed where a ruleset asks", 'maintainer-token', SIGNED, '100644', true],
  ['or classic branch protection', 'maintainer-token', classic(true), '100644', true],
  ['and not elsewhere', 'maintainer-token', { rules: [], ...classic(false) }, '100644', false],
  ['nor where there are no rulesets', 'maintainer-token', {}, '100644', false],
  ["nor at the cost of a file's mode", 'maintainer-token', SIGNED, '100755', false],
  ["a job's commit is signed anyway", 'job-token', SIGNED, '100755', true],
])('%s', async (_name, token, protection, mode, isSigned) => {
  const repo = Object.assign(repositoryWith({ 'AGENTS.md': '# Shop\n' }), protection);
  const commit = repo.branches.get('main');
  const base = {
    ...(await openWithToken([`acme/${repo.name}`], { token, baseUrl: repo.github.url })),
    commit,
    tree: repo.objects.get(commit).tree,
    modes: new Map([['AGENTS.md', mode]]),
    harness: { files: new Map(), settings: { redact: [] } },
  };
  const files = new Map([['AGENTS.md', '# Café\n']]);

  const sha = await createCommit(base, { files, message: 'Rename the shop\n\nIt is a café.' });

  const { verification, message, tree, parents } = repo.objects.get(sha);
  expect([verification.verified, parents]).toEqual([isSigned, [commit]]);
  expect(message).toBe(`Rename the shop\n\nIt is a café.\nTree: ${tree}`);
  expect(repo.objects.get(tree)['AGENTS.md'].mode).toBe(mode);
  expect(repo.files(sha)).toEqual(Object.fromEntries(files));
  expect([...repo.branches.keys()]).toEqual(['main']);
});
