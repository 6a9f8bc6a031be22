// `npm run reference` runs this file with --update, which rewrites what is out of date.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/usage/program.ts';
import { settingsJsonSchema } from '../../src/core/harness/settings.ts';
import { FORMS } from '../../src/core/proposals/comment-command.ts';
import { formatted, withGeneratedParts } from '../support/reference.ts';

const page = readFileSync('docs/reference.md', 'utf8');

test.each([
  ['docs/reference.md', withGeneratedParts(page)],
  ['docs/settings.schema.json', JSON.stringify(settingsJsonSchema())],
])('%s is current (`npm run reference` writes it)', async (path, text) => {
  await expect(await formatted(path, text)).toMatchFileSnapshot(`../../${path}`);
});

test('the reference has every comment command', () => {
  const [, section] = page.split(/^## (?:Comment commands|Settings)$/m);

  for (const name of FORMS.keys()) expect(section).toContain(`\`${name}`);
});

test('--help shows the five everyday commands first, and the rest in groups', () => {
  const program = createProgram('1.0.0').configureOutput({ getOutHelpWidth: () => 80 });

  expect(program.helpInformation()).toMatchInlineSnapshot(`
    "Usage: harnessmith [options] [command]

    Find the mistakes that coding agents repeat (weaknesses), and the smallest
    change to their instructions or hooks that stops each one. Start with
    \`harnessmith scan\`.

    Options:
      -V, --version  output the version number
      -h, --help     display help for command

    Every day:
      scan           list the mistakes that recur, and what would stop each
      run            open a pull request with the best change, and keep an issue
                     that lists the rest
      retro          say what went wrong twice or more and what to do, or answer a
                     question
      audit          say whether the instructions, hooks and permissions work
      status         show what to do, and whether changes helped

    In a checkout:
      dismiss        never propose a weakness again
      done           hide a weakness that you have dealt with, until it comes back
      replay         ask a model for its next step before each mistake, without a
                     line and with it
      inspect        show how one transcript or CI log is read
      check          check the instruction files, settings and hook rules
      backtest       try hook rules on past sessions (default: the repository's
                     rules)

    The history:
      show           show a cited line of a session in its context
      corrections    list what people keep correcting, and whether a rule covers it
      sessions       list sessions, newest first
      tools          show calls, error and denial rates and durations for each tool
      mcp            serve the history to an agent, read-only, on standard input and
                     output

    Connecting to a server:
      login          connect this machine to a Harnessmith server, through GitHub
      logout         revoke this machine's tokens
      init           add the hooks that upload each session to the agents' settings
      doctor         check that the hooks and the login are set up
      upload         redact sessions and send them to the server
      privacy        show or choose whether this machine's uploads hold prompts and
                     replies
      forget         delete a session from the server: your own after \`login
                     --read\`, or any with ADMIN_TOKEN

    For the server's operator:
      serve          run the GitHub App, with its settings from the environment
      backup         save the store that DATABASE_URL or DATA_DIR names to a file
      restore        fill the empty store that DATABASE_URL or DATA_DIR names from a
                     backup
      token          manage upload-only tokens for one repository, with ADMIN_TOKEN
      saved          show what merged changes have saved in all repositories, with
                     ADMIN_TOKEN
      jobs           see and retry the jobs that keep failing, with ADMIN_TOKEN

    Help:
      help           list a command's flags
    "
  `);
});
