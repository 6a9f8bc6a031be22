import { Option, type Command } from 'commander';
import type { BacktestOptions } from '../backtest.ts';
import type { ScanOptions } from '../scan.ts';
import { json, modelFlags, repo, sessions, to, VIAS, waiting, yes } from './options.ts';
import type { Usage } from './usage.ts';

const all = new Option('--all', 'use every session, not only the recent ones in the window');

/** The commands that need no server. */
export function addCheckoutCommands(program: Usage): void {
  program
    .command('scan')
    .description('list the mistakes that recur, and what would stop each')
    .takes(sessions, repo, all, waiting, ...modelFlags)
    .option('--no-model', 'neither offer nor ask a model')
    .option('--only <id>', 'take this weakness instead of the best one, even below the threshold')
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

  program
    .command('run')
    .description('open a pull request with the best change, and keep an issue that lists the rest')
    .takes(sessions, repo, to, ...modelFlags)
    .option('--dry-run', 'show the plan, and write nothing to GitHub; --model is still asked')
    .takes(json)
    .runs(() => import('../run.ts'), 'run');

  for (const [name, description] of [
    ['dismiss', 'never propose a weakness again'],
    ['done', 'hide a weakness that you have dealt with, until it comes back'],
  ] as const)
    program
      .command(name)
      .description(description)
      .argument('<id>', 'its first characters are enough')
      .takes(sessions, repo, all, ...modelFlags, json)
      .action(async (id: string, paths: string[], options: ScanOptions, command: Command) => {
        if (options.modelId && !options.model) command.error('error: --model-id needs --model');
        await (await import('../scan.ts')).hide(name, id, paths, options);
      });

  program
    .command('replay')
    .description('ask a model for its next step before each mistake, without a line and with it')
    .takes(sessions, repo, all)
    .option('--only <id>', "replay this weakness's line instead")
    .option('--model', 'let the model also look for weaknesses')
    .addOption(new Option('--via <who>', 'whom to ask; does not imply --model').choices(VIAS))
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
    .description('check the instruction files, settings and hook rules')
    .takes(repo)
    .option(
      '--base <commit>',
      'compare LOCKED blocks with where your branch left this (default: origin/HEAD, else HEAD)',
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
