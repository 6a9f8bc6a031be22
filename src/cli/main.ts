#!/usr/bin/env node
import { createRequire } from 'node:module';
import { CommanderError } from 'commander';
import { createProgram } from './usage/program.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

// A reader such as `head` may close the pipe before everything is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? 0 : 1),
);

try {
  await createProgram(version).parseAsync();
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
