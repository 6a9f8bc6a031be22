import { Option } from 'commander';
import { fullName, json, server } from './options.ts';
import type { Usage } from './usage.ts';

const ROLES = ['web', 'worker', 'both'];

/** The commands that run a server and administer it. */
export function addOperatorCommands(program: Usage): void {
  program
    .command('serve')
    .description('run the GitHub App, with its settings from the environment')
    .addOption(
      new Option('--role <role>', 'what this process does (default: ROLE, or both)').choices(ROLES),
    )
    .runs(() => import('../serve.ts'), 'serve');

  program
    .command('backup')
    .description('save the store that DATABASE_URL or DATA_DIR names to a file')
    .argument('<file>')
    .runs(() => import('../backup.ts'), 'backUpStore');
  program
    .command('restore')
    .description('fill the empty store that DATABASE_URL or DATA_DIR names from a backup')
    .argument('<file>')
    .runs(() => import('../backup.ts'), 'restoreStore');

  const token = program
    .command('token')
    .description('manage upload-only tokens for one repository, with ADMIN_TOKEN');
  token
    .command('issue')
    .description('issue a token')
    .takes(fullName)
    .option('--name <text>', 'what it is for')
    .takes(server, json)
    .runs(() => import('../operator.ts'), 'issueToken');
  token
    .command('list')
    .description('list the tokens')
    .takes(fullName, server, json)
    .runs(() => import('../operator.ts'), 'listTokens');
  token
    .command('revoke')
    .description('revoke a token')
    .takes(fullName)
    .argument('<id>')
    .takes(server)
    .runs(() => import('../operator.ts'), 'revokeToken');

  program
    .command('saved')
    .description('show what merged changes have saved in all repositories, with ADMIN_TOKEN')
    .takes(server, json)
    .runs(() => import('../operator.ts'), 'showSaved');

  const jobs = program
    .command('jobs')
    .description('see and retry the jobs that keep failing, with ADMIN_TOKEN');
  jobs
    .command('list', { isDefault: true })
    .description('list them, as `jobs` alone does')
    .takes(server, json)
    .runs(() => import('../operator.ts'), 'listJobs');
  jobs
    .command('retry')
    .description('queue them again')
    .argument('[job]', 'by default, all that are parked')
    .takes(server, json)
    .runs(() => import('../operator.ts'), 'retryJobs');
}
