import { Option, type Command } from 'commander';
import { lazily } from './lazily.ts';
import { fullName, json, server } from './options.ts';

const ROLES = ['web', 'worker', 'both'];

/** The commands that run a server and administer it. */
export function addOperatorCommands(program: Command): void {
  program
    .command('serve')
    .description('run the GitHub App, with its settings from the environment')
    .addOption(
      new Option('--role <role>', 'what this process does (default: ROLE, or both)').choices(ROLES),
    )
    .action(lazily(() => import('../serve.ts'), 'serve'));

  const token = program
    .command('token')
    .description('manage upload-only tokens for one repository, with ADMIN_TOKEN');
  token
    .command('issue')
    .addArgument(fullName)
    .option('--name <text>', 'what it is for')
    .addOption(server)
    .addOption(json)
    .action(lazily(() => import('../operator.ts'), 'issueToken'));
  token
    .command('list')
    .addArgument(fullName)
    .addOption(server)
    .addOption(json)
    .action(lazily(() => import('../operator.ts'), 'listTokens'));
  token
    .command('revoke')
    .addArgument(fullName)
    .argument('<id>')
    .addOption(server)
    .action(lazily(() => import('../operator.ts'), 'revokeToken'));

  const jobs = program
    .command('jobs')
    .description('see and retry the jobs that keep failing, with ADMIN_TOKEN');
  jobs
    .command('list', { isDefault: true })
    .addOption(server)
    .addOption(json)
    .action(lazily(() => import('../operator.ts'), 'listJobs'));
  jobs
    .command('retry')
    .argument('[job]', 'default: all that are parked')
    .addOption(server)
    .addOption(json)
    .action(lazily(() => import('../operator.ts'), 'retryJobs'));
}
