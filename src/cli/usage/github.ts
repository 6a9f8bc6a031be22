import { json, modelFlags, repo, sessions, to } from './options.ts';
import type { Usage } from './usage.ts';

/** The commands that write to GitHub with a token, and need no server. */
export function addGitHubCommands(program: Usage): void {
  program
    .command('run')
    .description('do one round of the App: open the pull request and update the dashboard')
    .takes(sessions, repo, to, ...modelFlags)
    .option('--dry-run', 'show what it would do, and write nothing')
    .takes(json)
    .runs(() => import('../run.ts'), 'run');
}
