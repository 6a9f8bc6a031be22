import { Argument, Option } from 'commander';
import { json, repo, server, sessions, to, VIAS } from './options.ts';
import type { Usage } from './usage.ts';

const AGENTS = ['claude-code', 'codex', 'copilot', 'gemini', 'cursor'];

/** The commands that upload sessions to a server, or delete them there. */
export function addConnectionCommands(program: Usage): void {
  program
    .command('login')
    .description('connect this machine to a Harnessmith server, through GitHub')
    .argument('<server>')
    .option('--with-token', "read a repository's token from standard input instead")
    .addOption(
      new Option('--read', 'get a second token, for reading the history').conflicts('withToken'),
    )
    .runs(() => import('../login.ts'), 'login');

  program
    .command('logout')
    .description("revoke this machine's tokens")
    .option('--force', 'forget them even if the server cannot be reached')
    .runs(() => import('../login.ts'), 'logout');

  program
    .command('init')
    .description("add the hooks that upload each session to the agents' settings")
    .takes(repo)
    .addOption(
      new Option(
        '--agent <names...>',
        'the agents (default: Claude Code, Codex, and those in use)',
      ).choices(AGENTS),
    )
    .runs(() => import('../init.ts'), 'init');

  program
    .command('doctor')
    .description('check that the hooks and the login are set up')
    .option('--live', 'also try the model and GitHub for real, writing nothing')
    .addOption(
      new Option('--via <who>', 'the model to try (default: the first that is set up)')
        .choices(VIAS)
        .implies({ live: true }),
    )
    .option('--model-id <id>', 'the model that --live asks')
    .takes(repo, to, json)
    .runs(() => import('../doctor.ts'), 'doctor');

  program
    .command('upload')
    .description('redact sessions and send them to the server')
    .takes(sessions, repo, to, server)
    .option('--copilot', "send your sessions of Copilot's cloud agent, which `gh` fetches")
    .option('--branch <name>', 'the branch of sessions that changed files and name none')
    .option('--commit <sha>', 'the commit of sessions that name none')
    .option('--no-text', 'leave out prompts, replies and the reasons for rejections')
    .option('--dry-run', 'only print exactly what would be sent, one session to a line')
    .takes(json)
    .runs(() => import('../upload.ts'), 'upload');

  program
    .command('privacy')
    .description("show or choose whether this machine's uploads hold prompts and replies")
    .option('--text', 'send them, redacted')
    .option('--no-text', 'leave them out everywhere, also for the hooks and `run`')
    .runs(() => import('../privacy.ts'), 'privacy');

  program
    .command('hook', { hidden: true })
    .addArgument(new Argument('<moment>').choices(['start', 'end', 'flush']))
    .action(async (moment: 'start' | 'end' | 'flush') => {
      await (moment === 'flush'
        ? (await import('../flush.ts')).flush()
        : (await import('../hook.ts')).hook(moment));
    });

  program
    .command('forget')
    .description(
      'delete a session from the server: your own after `login --read`, or any with ADMIN_TOKEN',
    )
    .argument(
      '<session>',
      "its id, the first 8 or more characters, or pr-NUMBER for a pull request's review comments",
    )
    .takes(repo, to, server, json)
    .runs(() => import('../forget.ts'), 'forget');
}
