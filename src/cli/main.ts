#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { InputError } from '../core/input-error.ts';
import type { ScanOptions } from './scan.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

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
  .argument('[paths...]', "transcripts, or folders of them (default: this repository's sessions)")
  .option('--repo <dir>', 'the repository (default: the current one)')
  .option('--all', 'use every session, not only the last 20 or the last 30 days')
  .option('--model', 'also ask Claude, with ANTHROPIC_API_KEY')
  .option('--model-id <id>', 'the model that --model asks')
  .option('--apply', 'write the change to the working tree')
  .option('--json', 'print one JSON object')
  .action(async (paths: string[], options: ScanOptions, command: Command) => {
    if (options.modelId && !options.model) command.error('error: --model-id needs --model');
    await (await import('./scan.ts')).scan(paths, options);
  });

program
  .command('inspect')
  .description('show how one transcript is read')
  .argument('<file>')
  .option('--json', 'print one JSON object')
  .action(async (file: string, options: { json?: boolean }) => {
    await (await import('./inspect.ts')).inspect(file, options);
  });

program
  .command('serve')
  .description('run the GitHub App, with its settings from the environment')
  .action(async () => (await import('./serve.ts')).serve());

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
