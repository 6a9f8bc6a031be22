import { CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { Cancelled, InputError } from '../core/base/input-error.ts';
import { createProgram } from './usage/program.ts';

// A reader such as `head` may close the pipe before everything is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? 0 : 1),
);

createProgram(manifest.version)
  .parseAsync()
  .catch((error: unknown) => (process.exitCode = report(error)));

/** Returns the exit status. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Cancelled) console.error(error.message);
  else if (error instanceof InputError)
    console.error(`error: ${error.message.replace(/[^\P{Cc}\n\t]/gu, '')}`);
  else console.error(error);
  return error instanceof Cancelled ? 0 : 1;
}
