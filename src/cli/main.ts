#!/usr/bin/env node
import { createRequire } from 'node:module';
import { CommanderError } from 'commander';
import { addCheckoutCommands } from './usage/checkout.ts';
import { addConnectionCommands } from './usage/connection.ts';
import { addGitHubCommands } from './usage/github.ts';
import { addHistoryCommands } from './usage/history.ts';
import { addOperatorCommands } from './usage/operator.ts';
import { Usage } from './usage/usage.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Usage('harnessmith')
  .description(
    'Find the mistakes that coding agents repeat (weaknesses), and the smallest change to their ' +
      'instructions or hooks that stops each one. Start with `harnessmith scan`.',
  )
  .version(version)
  .exitOverride();

addCheckoutCommands(program.commandsGroup('In a checkout:'));
addGitHubCommands(program.commandsGroup('On GitHub, with no server:'));
addHistoryCommands(program.commandsGroup('The history:'));
addConnectionCommands(program.commandsGroup('Connecting:'));
addOperatorCommands(program.commandsGroup('For the operator:'));

// A reader such as `head` may close the pipe before everything is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? 0 : 1),
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    const { Cancelled, InputError } = await import('../core/base/input-error.ts');
    if (error instanceof Cancelled) console.error(error.message);
    else
      console.error(
        error instanceof InputError
          ? `error: ${error.message.replace(/[^\P{Cc}\n\t]/gu, '')}`
          : error,
      );
    process.exitCode = error instanceof Cancelled ? 0 : 1;
  }
}
