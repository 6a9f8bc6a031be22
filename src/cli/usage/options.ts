import { Argument, InvalidArgumentError, Option } from 'commander';

export const sessions = new Argument(
  '[sessions...]',
  "transcripts, folders, ids or their prefixes, codex:// links, or - for standard input (default: all of this repository's)",
);
export const repo = new Option('--repo <dir>', 'the repository (default: the current one)');
export const json = new Option('--json', 'print one JSON object');
export const VIAS = ['api', 'claude', 'codex'];
export const yes = new Option('--yes', 'do not ask before spending tokens');
export const modelFlags = [
  new Option(
    '--model',
    'also ask Claude, through the API that ANTHROPIC_API_KEY or MODEL_PROVIDER chooses',
  ),
  new Option('--via <who>', 'ask the API, or your own installed agent; implies --model')
    .choices(VIAS)
    .implies({ model: true }),
  new Option('--model-id <id>', 'the model that --model asks'),
  yes,
];
export const since = new Option(
  '--since <time>',
  'only since then, such as 12h, 7d, 2w or 2026-03-01',
);
export const server = new Option('--server <url>', "the server (default: your login's)");
export const to = new Option(
  '--to <owner/name>',
  "the repository on GitHub (default: the checkout's remote)",
).argParser(parseFullName);
export const fullName = new Argument('<owner/name>').argParser(parseFullName);

function parseFullName(text: string): string {
  if (/^\w[\w.-]*\/[\w.-]*\w[\w.-]*$/.test(text)) return text;
  throw new InvalidArgumentError('It must look like acme/shop.');
}

export const waiting = new Option('--waiting', 'also list the weaknesses that only wait');
