import { Option, type Command } from 'commander';
import type { BacktestOptions } from '../backtest.ts';
import type { ScanOptions } from '../scan.ts';
import { json, modelFlags, repo, sessions, VIAS, waiting, yes } from './options.ts';
import type { Usage } from './usage.ts';

const all = new Option('--all', 'use every session, not only those in the window');

/** The commands that need no server. */
export function addCheckoutCommands(program: Usage): void {
  program
    .command('scan')
    .description("list a repository's weaknesses, and the change that would stop each")
    .takes(sessions, repo, all, waiting, ...modelFlags)
    .option('--no-model', 'do not offer a model, and send nothing to one')
    .option('--only <id>', "that weakness's change, and not the best one")
    .option('--line <text>', 'your own wording for the change of --only')
    .option('--apply', 'write the change to the working tree')
    .takes(json)
    .action(async (paths: string[], options: ScanOptions, command: Command) => {
      if (options.modelId && !options.model) command.error('error: --model-id needs --model');
      if (options.via && !options.model)
        command.error('error: --via cannot be used with --no-model');
      if (options.line !== undefined && options.only === undefined)
        command.error('error: --line needs --only');
      await (await import('../scan.ts')).scan(paths, options);
    });

  for (const [name, description] of [
    ['dismiss', 'never propose a weakness again'],
    ['done', 'hide a weakness that you have dealt with, until it comes back'],
  ] as const)
    program
      .command(name)
      .description(description)
      .argument('<id>', 'as scan lists it, or its first characters')
      .takes(sessions, repo, all, ...modelFlags, json)
      .action(async (id: string, paths: string[], options: ScanOptions, command: Command) => {
        if (options.modelId && !options.model) command.error('error: --model-id needs --model');
        await (await import('../scan.ts')).hide(name, id, paths, options);
      });

  program
    .command('replay')
    .description('ask a model for its next step before each mistake, without a line and with it')
    .takes(sessions, repo, all)
    .option('--only <id>', "that weakness's line, and not the best one")
    .option('--model', 'let the model also look for weaknesses, as in scan')
    .addOption(new Option('--via <who>', 'ask the API, or your own installed agent').choices(VIAS))
    .option(
      '--model-id <id>',
      "the model to ask (default: the sessions' own); repeat it to compare several",
      (id: string, ids?: string[]) => [...(ids ?? []), id],
    )
    .takes(yes, json)
    .runs(() => import('../replay.ts'), 'replay');

  program
    .command('inspect')
    .description('show how one transcript or CI log is read')
    .argument('<file>')
    .takes(json)
    .runs(() => import('../inspect.ts'), 'inspect');

  program
    .command('check')
    .description(
      'check the size limit, locked and required parts of the instructions, settings and hook rules',
    )
    .takes(repo)
    .option(
      '--base <commit>',
      'what LOCKED blocks are compared with (default: origin/HEAD, else HEAD)',
    )
    .takes(json)
    .runs(() => import('../check.ts'), 'check');

  program
    .command('backtest')
    .description("try hook rules on past sessions (default: the repository's rules)")
    .takes(sessions)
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
    .takes(repo, json)
    .action(async (args: string[], options: BacktestOptions, command: Command) => {
      if (options.unless && !options.block) command.error('error: --unless needs --block');
      await (await import('../backtest.ts')).backtest(args, options);
    });
}
