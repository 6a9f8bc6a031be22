// Generates the parts of docs/reference.md that lie between markers. `npm run reference` saves them.
import { format, resolveConfig } from 'prettier';
import { createProgram } from '../../src/cli/usage/program.ts';
import { settingsJsonSchema } from '../../src/core/harness/settings.ts';

/** The page with its generated parts made anew, and the rest as it was. */
export function withGeneratedParts(page) {
  for (const [name, text] of Object.entries({
    commands: commandsPart(),
    settings: settingsPart(),
  })) {
    const [start, end] = [`<!-- generated: ${name} -->`, `<!-- end: ${name} -->`];
    const [from, to] = [page.indexOf(start), page.indexOf(end)];
    if (from < 0 || to < from) throw new Error(`The page needs ${start}, and then ${end}.`);
    page = [page.slice(0, from) + start, text, page.slice(to)].join('\n\n');
  }
  return page;
}

export async function formatted(filepath, text) {
  return format(text, { ...(await resolveConfig(filepath)), filepath });
}

function commandsPart() {
  const program = createProgram('');
  const help = program.createHelp();
  const commands = help.visibleCommands(program).filter((it) => program.commands.includes(it));
  const groups = help.groupItems(program.commands, commands, (it) => it.helpGroup());

  // A flag or argument that several commands take is explained once.
  const inputs = commands.flatMap((it) => [it, ...it.commands]).flatMap(inputsOf);
  const shared = new Set(inputs.filter((it, index) => inputs.indexOf(it) !== index));

  function entryOf(command, name = command.name()) {
    const sharedFlags = command.options.filter((it) => shared.has(it)).map((it) => it.long);
    const usage = [
      name,
      ...command.registeredArguments.map(termOf),
      ...sharedFlags.map((it) => `[${it}]`),
    ];
    const own = inputsOf(command).filter((it) => !shared.has(it));
    const sentence = capitalised(command.description());
    return [
      `${code(usage.join(' '))}: ${sentence}.`,
      listOf(own),
      ...command.commands.map((it) => entryOf(it, `${name} ${it.name()}`)),
    ].join('\n\n');
  }

  return [
    ...[...groups].flatMap(([heading, members]) => [
      `### ${heading.replace(/:$/, '')}`,
      ...members.map((it) => entryOf(it)),
    ]),
    '### Shared arguments and flags',
    listOf([...shared]),
  ].join('\n\n');
}

const inputsOf = (command) => [...command.registeredArguments, ...command.options];

function termOf(input) {
  if (input.flags) return input.flags;
  const name = input.name() + (input.variadic ? '...' : '');
  return input.required ? `<${name}>` : `[${name}]`;
}

function listOf(inputs) {
  return inputs
    .filter((it) => it.description)
    .map(
      (it) => `- ${code(termOf(it))}${choices(it.argChoices)}: ${withFlagsAsCode(it.description)}`,
    )
    .join('\n');
}

function settingsPart() {
  return settingsIn(settingsJsonSchema())
    .map(
      ([name, schema]) =>
        `- ${code(name)}${defaultOf(schema)}: ${schema.description}.${othersOf(schema)}`,
    )
    .join('\n');
}

/** The values that a setting may have, unless its default and description have named them all. */
function othersOf({ minimum, maximum, description, enum: values = [], default: value }) {
  if (maximum) return ` From ${minimum} to ${maximum}.`;
  const others = values.filter((it) => it !== value).map(code);
  return others.every((it) => description.includes(it)) ? '' : ` Or ${others.join(', ')}.`;
}

function settingsIn({ properties }, prefix = '') {
  return Object.entries(properties).flatMap(([name, schema]) =>
    schema.properties ? settingsIn(schema, `${prefix}${name}.`) : [[prefix + name, schema]],
  );
}

function defaultOf({ default: value }) {
  if (value === undefined) return '';
  return ` (${code(Array.isArray(value) ? `[${value.join(', ')}]` : value)})`;
}

const code = (text) => `\`${text}\``;
const choices = (values) => (values ? ` (${values.map(code).join(', ')})` : '');
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const withFlagsAsCode = (text) =>
  text.replace(/`[^`]*`|--[\w-]+/g, (it) => (it[0] === '`' ? it : code(it)));
