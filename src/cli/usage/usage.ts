import { Argument, Command, Option } from 'commander';
import { camelCase } from 'es-toolkit';

type Input = Argument | Option;
type Loader<Name extends string> = () => Promise<Record<Name, (...args: never[]) => Promise<void>>>;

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
  runs<Name extends string>(load: Loader<NoInfer<Name>>, name: Name, ...first: string[]): this {
    return this.action(async (...args: unknown[]) => {
      if (this.options.some(({ long }) => long === '--repo')) {
        const { repositoryAround } = await import('../../adapters/local/git.ts');
        this.setOptionValue('repository', this.opts().repo ?? (await repositoryAround()));
      }
      await (await load())[name](...([...first, ...args] as never[]));
    });
  }
}
