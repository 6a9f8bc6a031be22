import { expect, test } from 'vitest';
import { targetsOf } from '../../src/adapters/local/remotes.ts';
import { checkoutOf, git, hasGit } from '../support/cli.ts';

test.runIf(hasGit).each(['remote.pushDefault', 'branch.main.remote', 'branch.main.pushRemote'])(
  'sessions may belong to the remote that %s names',
  async (setting) => {
    const folder = checkoutOf({ owner: 'acme', name: 'open' });
    git(folder, 'remote', 'add', 'inner', 'git@github.example:acme/secret.git');
    expect(await targetsOf(folder)).toEqual(['github.example/acme/open']);

    git(folder, 'config', setting, 'inner');

    expect(await targetsOf(folder)).toEqual([
      'github.example/acme/open',
      'github.example/acme/secret',
    ]);
  },
);
