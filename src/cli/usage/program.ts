import { Argument, InvalidArgumentError, Option } from 'commander';
import { Usage } from './usage.ts';

type Add = Usage['add'];

const EVERYDAY = new Set(['scan', 'run', 'status', 'retro', 'audit']);
const AGENTS = ['claude-code', 'codex', 'copilot', 'gemini', 'cursor'];
const VIAS = ['api', 'claude', 'codex'];
const ROLES = ['web', 'worker', 'both'];

const flag = (usage: string, description: string): Option => new Option(usage, description);
const via = (description: string): Option => flag('--via <who>', description).choices(VIAS);
const repeated = (word: string, words: string[] = []): string[] => [...words, word];
const backup = (): Promise<typeof import('../backup.ts')> => import('../backup.ts');
const askServer = (): Promise<typeof import('../ask-server.ts')> => import('../ask-server.ts');

function shapedLike(shape: RegExp, example: string): (text: string) => string {
  return (text) => {
    if (shape.test(text)) return text;
    throw new InvalidArgumentError(`It must look like ${example}.`);
  };
}

const asFullName = shapedLike(/^\w[\w.-]*\/[\w.-]*\w[\w.-]*$/, 'acme/shop');

// The arguments and flags that several commands take.
const fullName = new Argument('<owner/name>').argParser(asFullName);
const sessions = new Argument(
  '[sessions...]',
  "transcripts, folders, ids or their prefixes, codex:// links, or - for standard input (default: all of this repository's)",
);
const repo = flag('--repo <dir>', 'the repository (default: the current one)');
const all = flag('--all', 'use every session, not only the recent ones in the window');
const waiting = flag('--waiting', 'also list the weaknesses that only wait');
const json = flag('--json', 'print one JSON object');
const yes = flag('--yes', 'do not ask before spending tokens');
const server = flag('--server <url>', "the server (default: your login's)");
const to = flag('--to <owner/name>', "the repository on GitHub (default: the checkout's remote)");
to.argParser(asFullName);
const since = flag('--since <time>', 'only since then, such as 12h, 7d, 2w or 2026-03-01');
const remote = flag('--remote', 'ask the server instead of this machine, after `login --read`');
const modelFlags = [
  flag(
    '--model',
    'also ask Claude, through the API that ANTHROPIC_API_KEY or MODEL_PROVIDER chooses',
  ),
  via('ask the API, or your own installed agent; implies --model').implies({ model: true }),
  flag('--model-id <id>', 'the model that --model asks'),
  yes,
];

/** Every command and flag. `--help` and docs/reference.md are both made from this. */
export function createProgram(version: string): Usage {
  const program = new Usage('harnessmith')
    .description(
      'Find the mistakes that coding agents repeat (weaknesses), and the smallest change to their ' +
        'instructions or hooks that stops each one. Start with `harnessmith scan`.',
    )
    .version(version)
    .exitOverride();

  const group = (title: string): Add => program.commandsGroup(title).add.bind(program);
  addCheckoutCommands(group('In a checkout:'));
  addHistoryCommands(group('The history:'), version);
  addConnectionCommands(group('Connecting to a server:'));
  addOperatorCommands(group("For the server's operator:"));
  const moment = new Argument('<moment>').choices(['start', 'end', 'flush']);
  const hook = program.command('hook', { hidden: true });
  hook.takes(moment).runs(() => import('../hook.ts'), 'hook');
  program.commandsGroup('Help:').helpCommand('help [command]', "list a command's flags");

  // Groups are shown in the order of their first commands, and `scan` is the first of all.
  for (const command of program.commands)
    if (EVERYDAY.has(command.name())) command.helpGroup('Every day:');
  return program.configureHelp({ subcommandTerm: (command) => command.name() });
}

function addCheckoutCommands(add: Add): void {
  add('scan', 'list the mistakes that recur, and what would stop each')
    .takes(sessions, repo, all, waiting, ...modelFlags, json)
    .option('--no-model', 'neither offer nor ask a model')
    .option('--only <id>', 'take this weakness instead of the best one, even below the threshold')
    .option('--line <text>', 'your own wording for the change of --only')
    .option('--apply', 'write the change to the working tree')
    .needs('--model-id', '--model')
    .needs('--via', '--model')
    .needs('--line', '--only')
    .runs(() => import('../scan.ts'), 'scan');
  add('run', 'open a pull request with the best change, and keep an issue that lists the rest')
    .takes(sessions, repo, to, ...modelFlags, json)
    .option('--dry-run', 'show the plan, and write nothing to GitHub; --model is still asked')
    .runs(() => import('../run.ts'), 'run');
  for (const [name, description] of Object.entries({
    dismiss: 'never propose a weakness again',
    done: 'hide a weakness that you have dealt with, until it comes back',
  }))
    add(name, description, new Argument('<id>', 'its first characters are enough'))
      .takes(sessions, repo, all, ...modelFlags, json)
      .needs('--model-id', '--model')
      .runs(() => import('../scan.ts'), 'hide', name);
  const modelIds = "the model to ask (default: the sessions' own); repeat it to compare several";
  add('replay', 'ask a model for its next step before each mistake, without a line and with it')
    .option('--only <id>', "replay this weakness's line instead")
    .option('--model', 'let the model also look for weaknesses')
    .takes(via('whom to ask; does not imply --model'), sessions, repo, all, yes, json)
    .option('--model-id <id>', modelIds, repeated)
    .runs(() => import('../replay.ts'), 'replay');
  add('inspect <file>', 'show how one transcript or CI log is read')
    .takes(json)
    .runs(() => import('../inspect.ts'), 'inspect');
  const base =
    'compare LOCKED blocks with where your branch left this (default: origin/HEAD, else HEAD)';
  add('check', 'check the instruction files, settings and hook rules', repo, json)
    .option('--base <commit>', base)
    .runs(() => import('../rules.ts'), 'check');
  const rule = flag('--rule <json|file>', 'try this rule, or file of rules');
  add('backtest', "try hook rules on past sessions (default: the repository's rules)", sessions)
    .option('--block <command>', 'try a rule that blocks this command')
    .option('--unless <word>', 'an exception to --block; may be repeated', repeated)
    .takes(rule.conflicts(['block', 'unless']), repo, json)
    .needs('--unless', '--block')
    .runs(() => import('../rules.ts'), 'backtest');
}

function addHistoryCommands(add: Add, version: string): void {
  const source = [repo, remote, to];
  add('retro', 'say what went wrong twice or more and what to do, or answer a question')
    .argument(
      '[words...]',
      'a question, a session id, or `since 7d`; also transcripts to read, or - for a pasted terminal',
    )
    .takes(...source, since, ...modelFlags, json)
    .runs(() => import('../query.ts'), 'retro');
  add('show <session[:line]>', 'show a cited line of a session in its context')
    .takes(sessions, ...source, json)
    .runs(() => import('../query.ts'), 'show');
  const search = flag('--search <text>', 'only those that hold this text');
  const owner = flag('--owner <name>', "ask the server for all of an owner's repositories")
    .conflicts(['repo', 'to', 'waiting'])
    .argParser(shapedLike(/^\w[\w-]*$/, 'an account on GitHub, such as acme'));
  const corrections = 'list what people keep correcting, and whether a rule covers it';
  for (const [name, description, ...own] of [
    ['audit', 'say whether the instructions, hooks and permissions work', ...modelFlags],
    ['corrections', corrections, ...modelFlags],
    ['status', 'show what to do, and whether changes helped', waiting, owner, server],
    ['sessions', 'list sessions, newest first', since, search],
    ['tools', 'show calls, error and denial rates and durations for each tool', since],
  ] as const)
    add(name, description)
      .takes(sessions, ...source, ...own, json)
      .runs(() => import('../query.ts'), 'query', name);
  add('mcp', 'serve the history to an agent, read-only, on standard input and output')
    .takes(sessions, ...source)
    .runs(() => import('../mcp.ts'), 'mcp', version);
}

function addConnectionCommands(add: Add): void {
  const read = flag('--read', 'get a second token, for reading the history');
  add('login <server>', 'connect this machine to a Harnessmith server, through GitHub')
    .option('--with-token', "read a repository's token from standard input instead")
    .takes(read.conflicts('withToken'))
    .runs(() => import('../login.ts'), 'login');
  add('logout', "revoke this machine's tokens")
    .option('--force', 'forget them even if the server cannot be reached')
    .runs(() => import('../login.ts'), 'logout');
  const agents = 'the agents (default: Claude Code, Codex, and those in use)';
  add('init', "add the hooks that upload each session to the agents' settings")
    .takes(repo, flag('--agent <names...>', agents).choices(AGENTS))
    .runs(() => import('../init.ts'), 'init');
  add('doctor', 'check that the hooks and the login are set up', repo, to, json)
    .option('--live', 'also try the model and GitHub for real, writing nothing')
    .takes(via('the model to try (default: the first that is set up)').implies({ live: true }))
    .option('--model-id <id>', 'the model that --live asks')
    .runs(() => import('../doctor.ts'), 'doctor');
  add('upload', 'redact sessions and send them to the server', sessions, repo, to, server, json)
    .option('--copilot', "send your sessions of Copilot's cloud agent, which `gh` fetches")
    .option('--branch <name>', 'the branch of sessions that changed files and name none')
    .option('--commit <sha>', 'the commit of sessions that name none')
    .option('--no-text', 'leave out prompts, replies and the reasons for rejections')
    .option('--dry-run', 'only print exactly what would be sent, one session to a line')
    .runs(() => import('../upload.ts'), 'upload');
  add('privacy', "show or choose whether this machine's uploads hold prompts and replies")
    .option('--text', 'send them, redacted')
    .option('--no-text', 'leave them out everywhere, also for the hooks and `run`')
    .runs(() => import('../privacy.ts'), 'privacy');
  const which =
    "its id, the first 8 or more characters, or pr-NUMBER for a pull request's review comments";
  const forget =
    'delete a session from the server: your own after `login --read`, or any with ADMIN_TOKEN';
  const session = new Argument('<session>', which);
  add('forget', forget, session, repo, to, server, json).runs(askServer, 'forget');
}

function addOperatorCommands(add: Add): void {
  const role = flag('--role <role>', 'what this process does (default: ROLE, or both)');
  add('serve', 'run the GitHub App, with its settings from the environment')
    .takes(role.choices(ROLES))
    .runs(() => import('../serve.ts'), 'serve');
  const store = 'store that DATABASE_URL or DATA_DIR names';
  add('backup <file>', `save the ${store} to a file`).runs(backup, 'backUpStore');
  add('restore <file>', `fill the empty ${store} from a backup`).runs(backup, 'restoreStore');

  const token = add('token', 'manage upload-only tokens for one repository, with ADMIN_TOKEN');
  const name = flag('--name <text>', 'what it is for');
  token.add('issue', 'issue a token', fullName, name, server, json).runs(askServer, 'issueToken');
  token.add('list', 'list the tokens', fullName, server, json).runs(askServer, 'listTokens');
  const id = new Argument('<id>');
  token.add('revoke', 'revoke a token', fullName, id, server).runs(askServer, 'revokeToken');

  add('saved', 'show what merged changes have saved in all repositories, with ADMIN_TOKEN')
    .takes(server, json)
    .runs(askServer, 'showSaved');

  const jobs = add('jobs', 'see and retry the jobs that keep failing, with ADMIN_TOKEN');
  const list = jobs.command('list', { isDefault: true }).takes(server, json);
  list.description('list them, as `jobs` alone does').runs(askServer, 'listJobs');
  const job = new Argument('[job]', 'by default, all that are parked');
  jobs.add('retry', 'queue them again', job, server, json).runs(askServer, 'retryJobs');
}
