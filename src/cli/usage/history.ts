import { InvalidArgumentError, Option } from 'commander';
import type { QueryOptions } from '../query.ts';
import { json, modelFlags, repo, server, sessions, since, to, waiting } from './options.ts';
import type { Usage } from './usage.ts';

const remote = new Option(
  '--remote',
  'ask the server instead of this machine, after `login --read`',
);
const owner = new Option('--owner <name>', "ask the server for all of an owner's repositories")
  .conflicts(['repo', 'to', 'waiting'])
  .argParser((text) => {
    if (/^\w[\w-]*$/.test(text)) return text;
    throw new InvalidArgumentError('It must be an account on GitHub, such as acme.');
  });

/** The commands that query this machine's sessions, or the server's. */
export function addHistoryCommands(program: Usage): void {
  function historyCommand(name: string, description: string): Usage {
    return program.command(name).description(description).takes(repo, remote, to);
  }

  historyCommand('retro', 'say what went wrong twice or more and what to do, or answer a question')
    .argument(
      '[words...]',
      'a question, a session id, or `since 7d`; also transcripts to read, or - for a pasted terminal',
    )
    .takes(since, ...modelFlags, json)
    .runs(() => import('../query.ts'), 'retro');

  historyCommand('show', 'show a cited line of a session in its context')
    .argument('<session[:line]>')
    .takes(sessions, json)
    .runs(() => import('../query.ts'), 'show');

  for (const [name, description, ...options] of [
    ['audit', 'say whether the instructions, hooks and permissions work', ...modelFlags],
    [
      'corrections',
      'list what people keep correcting, and whether a rule covers it',
      ...modelFlags,
    ],
    ['status', 'show what to do, and whether changes helped', waiting, owner, server],
    [
      'sessions',
      'list sessions, newest first',
      since,
      new Option('--search <text>', 'only those that hold this text'),
    ],
    ['tools', 'show calls, error and denial rates and durations for each tool', since],
  ] as const) {
    historyCommand(name, description)
      .takes(sessions, ...options, json)
      .action(async (paths: string[], given: QueryOptions) =>
        (await import('../query.ts')).query(name, paths, given),
      );
  }

  historyCommand('mcp', 'serve the history to an agent, read-only, on standard input and output')
    .takes(sessions)
    .action(async (paths: string[], options: QueryOptions) =>
      (await import('../mcp.ts')).mcp(paths, options, program.version() ?? ''),
    );
}
