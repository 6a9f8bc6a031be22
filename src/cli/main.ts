#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Argument, Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../core/input-error.ts';
import type { BacktestOptions } from './backtest.ts';
import type { CheckOptions } from './check.ts';
import type { ForgetOptions } from './forget.ts';
import type { InitOptions } from './init.ts';
import type { OperatorOptions } from './operator.ts';
import type { QueryOptions } from './query.ts';
import type { ScanOptions } from './scan.ts';
import type { TokenOptions } from './token.ts';
import type { UploadOptions } from './upload.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const sessions = new Argument(
  '[sessions...]',
  "files, folders, ids, codex:// links, or - for standard input (default: all of this repository's)",
);
const repo = new Option('--repo <dir>', 'the repository (default: the current one)');
const json = new Option('--json', 'print one JSON object');
const since = new Option('--since <time>', 'such as 12h, 7d or 2026-03-01');
const server = new Option('--server <url>', "the server (default: your login's)");
const to = new Option(
  '--to <owner/name>',
  "the repository on GitHub (default: the checkout's remote)",
).argParser(parseFullName);
const fullName = new Argument('<owner/name>').argParser(parseFullName);

function parseFullName(text: string): string {
  if (/^\w[\w.-]*\/[\w.-]*\w[\w.-]*$/.test(text)) return text;
  throw new InvalidArgumentError('It must look like acme/shop.');
}

// Each command's code is imported only when it runs, so that none pays for the others' libraries.
const program = new Command('harnessmith')
  .description(
    'Find the mistakes that coding agents repeat, and the smallest change that stops them.',
  )
  .version(version)
  .exitOverride();

program
  .command('scan')
  .description("list a repository's weaknesses, and the pull request that the App would open")
  .addArgument(sessions)
  .addOption(repo)
  .option('--all', 'use every session, not only those in the window')
  .option('--model', 'also ask Claude, with ANTHROPIC_API_KEY')
  .option('--model-id <id>', 'the model that --model asks')
  .option('--apply', 'write the change to the working tree')
  .addOption(json)
  .action(async (paths: string[], options: ScanOptions, command: Command) => {
    if (options.modelId && !options.model) command.error('error: --model-id needs --model');
    await (await import('./scan.ts')).scan(paths, options);
  });

program
  .command('inspect')
  .description('show how one transcript or CI log is read')
  .argument('<file>')
  .addOption(json)
  .action(async (file: string, options: { json?: boolean }) => {
    await (await import('./inspect.ts')).inspect(file, options);
  });

program
  .command('check')
  .description('check the budget, LOCKED blocks, required sections, settings and hook rules')
  .addOption(repo)
  .option(
    '--base <commit>',
    'what LOCKED blocks are compared with (default: origin/HEAD, else HEAD)',
  )
  .addOption(json)
  .action(async (options: CheckOptions) => (await import('./check.ts')).check(options));

program
  .command('backtest')
  .description("try hook rules on past sessions (default: the repository's rules)")
  .addArgument(sessions)
  .option('--block <command>', 'try a rule that blocks this command')
  .option(
    '--unless <word>',
    'an exception to --block; may be repeated',
    (word: string, words?: string[]) => [...(words ?? []), word],
  )
  .addOption(
    new Option('--rule <json|file>', 'try this rule, or file of rules').conflicts([
      'block',
      'unless',
    ]),
  )
  .addOption(repo)
  .addOption(json)
  .action(async (args: string[], options: BacktestOptions, command: Command) => {
    if (options.unless && !options.block) command.error('error: --unless needs --block');
    await (await import('./backtest.ts')).backtest(args, options);
  });

function historyCommand(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .addOption(repo)
    .option(
      '--remote',
      "ask the server, after `login --read`, instead of reading this machine's sessions",
    )
    .addOption(to);
}

historyCommand('retro', 'say what went wrong twice or more and what to do, or answer a question')
  .argument(
    '[words...]',
    'a question, a session id, or `since 7d`; also transcripts to read, or - for a pasted terminal',
  )
  .addOption(since)
  .option('--model', 'also ask Claude, with ANTHROPIC_API_KEY')
  .option('--model-id <id>', 'the model that --model asks')
  .addOption(json)
  .action(async (words: string[], options: QueryOptions) =>
    (await import('./query.ts')).retro(words, options),
  );

historyCommand('show', 'show a cited line of a session in its context')
  .argument('<session[:line]>')
  .addArgument(sessions)
  .addOption(json)
  .action(async (citation: string, paths: string[], options: QueryOptions) =>
    (await import('./query.ts')).show(citation, paths, options),
  );

for (const [name, description, ...options] of [
  ['audit', 'say whether the instructions, hooks and permissions work'],
  ['corrections', 'list what people keep correcting, and whether a rule covers it'],
  ['status', "show each weakness's state, and the budget"],
  [
    'sessions',
    'list sessions, newest first',
    since,
    new Option('--search <text>', 'only those that hold this text'),
  ],
  ['tools', 'show calls, error and denial rates and durations for each tool', since],
] as const) {
  const command = historyCommand(name, description).addArgument(sessions);
  for (const option of [...options, json]) command.addOption(option);
  command.action(async (paths: string[], given: QueryOptions) =>
    (await import('./query.ts')).query(name, paths, given),
  );
}

historyCommand('mcp', 'serve those queries to an agent, read-only, on standard input and output')
  .addArgument(sessions)
  .action(async (paths: string[], options: QueryOptions) =>
    (await import('./mcp.ts')).mcp(paths, options, version),
  );

program
  .command('login')
  .description('connect this machine to a Harnessmith server, through GitHub')
  .argument('<server>')
  .option('--with-token', "read a repository's token from standard input instead")
  .addOption(
    new Option('--read', 'get a second token, for reading the history').conflicts('withToken'),
  )
  .action(async (address: string, options: { withToken?: boolean; read?: boolean }) =>
    (await import('./login.ts')).login(address, options),
  );

program
  .command('logout')
  .description("revoke this machine's token")
  .option('--force', 'forget it even if the server cannot be reached')
  .action(async (options: { force?: boolean }) => (await import('./login.ts')).logout(options));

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
  .action(async (options: InitOptions) => (await import('./init.ts')).init(options));

program
  .command('doctor')
  .description('say what is wired and what is not')
  .addOption(repo)
  .addOption(json)
  .action(async (options: { repo?: string; json?: boolean }) =>
    (await import('./doctor.ts')).doctor(options),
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
    (await import('./upload.ts')).upload(args, options),
  );

program
  .command('hook', { hidden: true })
  .addArgument(new Argument('<moment>').choices(['start', 'end', 'flush']))
  .action(async (moment: 'start' | 'end' | 'flush') => {
    await (moment === 'flush'
      ? (await import('./flush.ts')).flush()
      : (await import('./hook.ts')).hook(moment));
  });

const token = program
  .command('token')
  .description('manage upload-only tokens for one repository, with ADMIN_TOKEN');
token
  .command('issue')
  .addArgument(fullName)
  .option('--name <text>', 'what it is for')
  .addOption(server)
  .addOption(json)
  .action(async (name: string, options: TokenOptions) =>
    (await import('./token.ts')).issue(name, options),
  );
token
  .command('list')
  .addArgument(fullName)
  .addOption(server)
  .addOption(json)
  .action(async (name: string, options: TokenOptions) =>
    (await import('./token.ts')).list(name, options),
  );
token
  .command('revoke')
  .addArgument(fullName)
  .argument('<id>')
  .addOption(server)
  .action(async (name: string, id: string, options: TokenOptions) =>
    (await import('./token.ts')).revoke(name, id, options),
  );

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
    (await import('./forget.ts')).forget(id, options),
  );

const jobs = program
  .command('jobs')
  .description('see and retry the jobs that keep failing, with ADMIN_TOKEN');
jobs
  .command('list', { isDefault: true })
  .addOption(server)
  .addOption(json)
  .action(async (options: OperatorOptions) => (await import('./jobs.ts')).list(options));
jobs
  .command('retry')
  .argument('[job]', 'default: all that are parked')
  .addOption(server)
  .addOption(json)
  .action(async (job: string | undefined, options: OperatorOptions) =>
    (await import('./jobs.ts')).retry(job, options),
  );

program
  .command('serve')
  .description('run the GitHub App, with its settings from the environment')
  .addOption(
    new Option('--role <role>', 'what this process does (default: ROLE, or both)').choices([
      'web',
      'worker',
      'both',
    ]),
  )
  .action(async (options: { role?: string }) => (await import('./serve.ts')).serve(options));

// A reader such as `head` may close the pipe before everything is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? 0 : 1),
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(error instanceof InputError ? `error: ${error.message}` : error);
    process.exitCode = 1;
  }
}
