import { json, modelFlags, repo, sessions, to } from './options.ts';
import type { Usage } from './usage.ts';

/** The commands that write to GitHub with a token, and need no server. */
export function addGitHubCommands(program: Usage): void {
  program
    .command('run')
    .description('open a pull request with the best change, and keep an issue that lists the rest')
    .takes(sessions, repo, to, ...modelFlags)
    .option('--dry-run', 'show what it would do, and write nothing')
    .takes(json)
    .runs(() => import('../run.ts'), 'run');
}
