import { addCheckoutCommands } from './checkout.ts';
import { addConnectionCommands } from './connection.ts';
import { addHistoryCommands } from './history.ts';
import { addOperatorCommands } from './operator.ts';
import { Usage } from './usage.ts';

const EVERYDAY = new Set(['scan', 'run', 'status', 'retro', 'audit']);

/** Every command and flag. `--help` and docs/reference.md are both made from this. */
export function createProgram(version: string): Usage {
  const program = new Usage('harnessmith')
    .description(
      'Find the mistakes that coding agents repeat (weaknesses), and the smallest change to their ' +
        'instructions or hooks that stops each one. Start with `harnessmith scan`.',
    )
    .version(version)
    .exitOverride();

  addCheckoutCommands(program.commandsGroup('In a checkout:'));
  addHistoryCommands(program.commandsGroup('The history:'));
  addConnectionCommands(program.commandsGroup('Connecting to a server:'));
  addOperatorCommands(program.commandsGroup("For the server's operator:"));
  program.commandsGroup('Help:').helpCommand('help [command]', "list a command's flags");

  // Groups are shown in the order of their first commands, and `scan` is the first of all.
  for (const command of program.commands)
    if (EVERYDAY.has(command.name())) command.helpGroup('Every day:');
  return program.configureHelp({ subcommandTerm: (command) => command.name() });
}
