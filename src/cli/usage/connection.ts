import { Argument, Option, type Command } from 'commander';
import type { ForgetOptions } from '../forget.ts';
import type { InitOptions } from '../init.ts';
import type { UploadOptions } from '../upload.ts';
import { json, repo, server, sessions, to } from './options.ts';

/** These get sessions to a server, and off it. */
export function addConnectionCommands(program: Command): void {
  program
    .command('login')
    .description('connect this machine to a Harnessmith server, through GitHub')
    .argument('<server>')
    .option('--with-token', "read a repository's token from standard input instead")
    .addOption(
      new Option('--read', 'get a second token, for reading the history').conflicts('withToken'),
    )
    .action(async (address: string, options: { withToken?: boolean; read?: boolean }) =>
      (await import('../login.ts')).login(address, options),
    );

  program
    .command('logout')
    .description("revoke this machine's token")
    .option('--force', 'forget it even if the server cannot be reached')
    .action(async (options: { force?: boolean }) => (await import('../login.ts')).logout(options));

  program
    .command('init')
    .description("add the hooks that upload each session to the agents' settings")
    .addOption(repo)
    .addOption(
      new Option('--agent <names...>', 'the agents (default: those in use)').choices([
        'claude-code',
        'codex',
        'copilot',
        'gemini',
        'cursor',
      ]),
    )
    .action(async (options: InitOptions) => (await import('../init.ts')).init(options));

  program
    .command('doctor')
    .description('say what is wired and what is not')
    .addOption(repo)
    .addOption(json)
    .action(async (options: { repo?: string; json?: boolean }) =>
      (await import('../doctor.ts')).doctor(options),
    );

  program
    .command('upload')
    .description('redact sessions and send them to the server')
    .addArgument(sessions)
    .addOption(repo)
    .addOption(to)
    .addOption(server)
    .option('--dry-run', 'print exactly what would be sent, and send nothing')
    .addOption(json)
    .action(async (args: string[], options: UploadOptions) =>
      (await import('../upload.ts')).upload(args, options),
    );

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
    .action(async (id: string, options: ForgetOptions) =>
      (await import('../forget.ts')).forget(id, options),
    );
}
