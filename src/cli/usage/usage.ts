import { Argument, Command, type Option } from 'commander';

/** A command whose code is imported only when it runs, so none pays for the others' libraries. */
export class Usage extends Command {
  override createCommand(name?: string): Usage {
    return new Usage(name);
  }

  takes(...inputs: (Argument | Option)[]): this {
    for (const input of inputs) {
      if (input instanceof Argument) this.addArgument(input);
      else this.addOption(input);
    }
    return this;
  }

  /** Calls the module's function `name` with the arguments, and then the options. */
  runs<Name extends string>(
    load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
    name: Name,
  ): this {
    return this.action(async (...args: unknown[]) => (await load())[name](...(args as never[])));
  }
}
