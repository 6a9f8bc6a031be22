import { type Command, parse, type SyntaxNode, type Word } from 'unbash';

/** One simple command of a command line: `a && b | c` has three. */
export type Segment = {
  /** As written, without redirections. Leading `NAME=value` assignments are words too. */
  words: string[];
  /** The program as it was called. */
  path: string;
  /** Without folder or `.exe`. */
  program: string;
  /** Without their quotes. */
  args: string[];
  /** It reads the segment before it through a pipe, as `tail` usually does. */
  isFilter: boolean;
};

export function splitCommand(command: string): Segment[] {
  try {
    return segmentsOf(parse(command), false);
  } catch {
    // Absurdly deep nesting overflows the stack. Nothing can be learned from such a command.
    return [];
  }
}

function segmentsOf(node: SyntaxNode, isFilter: boolean): Segment[] {
  switch (node.type) {
    case 'Command':
      return node.name ? [toSegment(node, node.name, isFilter)] : [];
    case 'Pipeline':
      return node.commands.flatMap((part, index) => segmentsOf(part, isFilter || index > 0));
    case 'Script':
    case 'CompoundList':
    case 'AndOr':
      return node.commands.flatMap((part) => segmentsOf(part, isFilter));
    case 'Statement':
    case 'Redirected':
      return segmentsOf(node.command, isFilter);
    case 'Subshell':
    case 'BraceGroup':
    case 'For':
    case 'While':
      return segmentsOf(node.body, isFilter);
    case 'If':
      return [node.clause, node.then, node.else ?? []]
        .flat()
        .flatMap((part) => segmentsOf(part, isFilter));
    default:
      return [];
  }
}

function toSegment(command: Command, name: Word, isFilter: boolean): Segment {
  const assignments = command.prefix.filter((part) => part.type === 'Assignment');
  const all = [name, ...command.args].map((it) => ({
    text: it.text,
    value: it.type === 'Word' ? it.value : it.text,
  }));
  // `env A=1 make` is `A=1 make`.
  const written = name.value === 'env' && /^\w/.test(all[1]?.value ?? '') ? all.slice(1) : all;
  const start = Math.max(
    0,
    written.findIndex(({ text }) => !/^\w+=/.test(text)),
  );
  const [path = '', ...args] = written.slice(start).map(({ value }) => value);
  return {
    words: [...assignments, ...written].map(({ text }) => text),
    path,
    program: path.replace(/^.*[\\/]|\.exe$/gs, ''),
    args,
    isFilter,
  };
}
