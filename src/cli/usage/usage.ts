import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { camelCase } from 'es-toolkit';

type Input = Argument | Option;

/** A command whose code is imported only when it runs, so none pays for the others' libraries. */
export class Usage extends Command {
  override createCommand(name?: string): Usage {
    return new Usage(name);
  }

  /** Adds a subcommand, such as `backup <file>`, and returns it. */
  add(signature: string, description: string, ...inputs: Input[]): Usage {
    const command = this.command(signature).description(description);
    return command.takes(...inputs);
  }

  takes(...inputs: Input[]): this {
    for (const input of inputs) {
      if (input instanceof Argument) this.addArgument(input);
      else this.addOption(input);
    }
    return this;
  }

  /** Refuses a flag that comes without another. */
  needs(flag: string, other: string): this {
    const has = (name: string): boolean => (this.opts()[camelCase(name)] ?? false) !== false;
    return this.hook('preAction', () => {
      if (has(flag) && !has(other)) this.error(`error: ${flag} needs ${other}`);
    });
  }

  /** Calls the module's function `name` with `first`, the arguments, and then the options. */
  runs<Name extends string>(
    load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
    name: Name,
    ...first: string[]
  ): this {
    return this.action(async (...args: unknown[]) => {
      if (this.options.includes(repo)) {
        const { repositoryAround } = await import('../../adapters/local/git.ts');
        this.setOptionValue('repository', this.opts().repo ?? (await repositoryAround()));
      }
      await (await load())[name](...([...first, ...args] as never[]));
    });
  }
}

export const repeated = (word: string, words: string[] = []): string[] => [...words, word];

export function via(description: string): Option {
  return new Option('--via <who>', description).choices(['api', 'claude', 'codex']);
}

function shapedLike(shape: RegExp, example: string): (text: string) => string {
  return (text) => {
    if (shape.test(text)) return text;
    throw new InvalidArgumentError(`It must look like ${example}.`);
  };
}

const asFullName = shapedLike(/^\w[\w.-]*\/[\w.-]*\w[\w.-]*$/, 'acme/shop');

// The arguments and flags that several commands take.
export const fullName = new Argument('<owner/name>').argParser(asFullName);
export const sessions = new Argument(
  '[sessions...]',
  "transcripts, folders, ids or their prefixes, codex:// links, or - for standard input (default: all of this repository's)",
);
export const repo = new Option('--repo <dir>', 'the repository (default: the current one)');
export const all = new Option('--all', 'use every session, not only the recent ones in the window');
export const waiting = new Option('--waiting', 'also list the weaknesses that only wait');
export const json = new Option('--json', 'print one JSON object');
export const yes = new Option('--yes', 'do not ask before spending tokens');
export const server = new Option('--server <url>', "the server (default: your login's)");
export const to = new Option(
  '--to <owner/name>',
  "the repository on GitHub (default: the checkout's remote)",
).argParser(asFullName);
export const owner = new Option(
  '--owner <name>',
  "ask the server for all of an owner's repositories",
)
  .conflicts(['repo', 'to', 'waiting'])
  .argParser(shapedLike(/^\w[\w-]*$/, 'an account on GitHub, such as acme'));
export const since = new Option(
  '--since <time>',
  'only since then, such as 12h, 7d, 2w or 2026-03-01',
);
export const remote = new Option(
  '--remote',
  'ask the server instead of this machine, after `login --read`',
);
export const modelFlags = [
  new Option(
    '--model',
    'also ask Claude, through the API that ANTHROPIC_API_KEY or MODEL_PROVIDER chooses',
  ),
  via('ask the API, or your own installed agent; implies --model').implies({ model: true }),
  new Option('--model-id <id>', 'the model that --model asks'),
  yes,
];
