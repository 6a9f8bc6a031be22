import { Option, type Command } from 'commander';
import type { QueryOptions } from '../query.ts';
import { lazily } from './lazily.ts';
import { json, model, modelId, repo, sessions, since, to } from './options.ts';

/** The commands that query this machine's sessions, or the server's. */
export function addHistoryCommands(program: Command): void {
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
    .addOption(model)
    .addOption(modelId)
    .addOption(json)
    .action(lazily(() => import('../query.ts'), 'retro'));

  historyCommand('show', 'show a cited line of a session in its context')
    .argument('<session[:line]>')
    .addArgument(sessions)
    .addOption(json)
    .action(lazily(() => import('../query.ts'), 'show'));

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
      (await import('../query.ts')).query(name, paths, given),
    );
  }

  historyCommand('mcp', 'serve those queries to an agent, read-only, on standard input and output')
    .addArgument(sessions)
    .action(async (paths: string[], options: QueryOptions) =>
      (await import('../mcp.ts')).mcp(paths, options, program.version() ?? ''),
    );
}
