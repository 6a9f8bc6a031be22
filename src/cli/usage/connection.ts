import { Argument, Option, type Command } from 'commander';
import { json, repo, server, sessions, to } from './options.ts';

const AGENTS = ['claude-code', 'codex', 'copilot', 'gemini', 'cursor'];

/** The commands that upload sessions to a server, or delete them there. */
export function addConnectionCommands(program: Command): void {
  program
    .command('login')
    .description('connect this machine to a Harnessmith server, through GitHub')
    .argument('<server>')
    .option('--with-token', "read a repository's token from standard input instead")
    .addOption(
      new Option('--read', 'get a second token, for reading the history').conflicts('withToken'),
    )
    .action(async (address, options) => (await import('../login.ts')).login(address, options));

  program
    .command('logout')
    .description("revoke this machine's token")
    .option('--force', 'forget it even if the server cannot be reached')
    .action(async (options) => (await import('../login.ts')).logout(options));

  program
    .command('init')
    .description("add the hooks that upload each session to the agents' settings")
    .addOption(repo)
    .addOption(
      new Option('--agent <names...>', 'the agents (default: those in use)').choices(AGENTS),
    )
    .action(async (options) => (await import('../init.ts')).init(options));

  program
    .command('doctor')
    .description('say what is wired and what is not')
    .addOption(repo)
    .addOption(json)
    .action(async (options) => (await import('../doctor.ts')).doctor(options));

  program
    .command('upload')
    .description('redact sessions and send them to the server')
    .addArgument(sessions)
    .addOption(repo)
    .addOption(to)
    .addOption(server)
    .option('--dry-run', 'print exactly what would be sent, and send nothing')
    .addOption(json)
    .action(async (args, options) => (await import('../upload.ts')).upload(args, options));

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
    .argument('<session>', 'its id, or a unique prefix')
    .addOption(repo)
    .addOption(to)
    .addOption(server)
    .addOption(json)
    .action(async (id, options) => (await import('../forget.ts')).forget(id, options));
}
