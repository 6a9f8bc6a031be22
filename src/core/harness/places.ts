import { isProse } from './harness.ts';
import { type Line, outline } from './outline.ts';

const LONGEST_LINE = 2000;

/** A line of an instruction file. */
export type Place = { path: string; line: Line };

export function placeOf({ path, line }: Place): string {
  return `${path}:${line.number}`;
}

/** The lines of some instruction files that an agent takes as instructions. */
export function linesIn(
  files: Map<string, string>,
  kinds: Line['kind'][] = ['prose', 'code'],
): Place[] {
  return [...files]
    .filter(([path]) => isProse(path))
    .flatMap(([path, text]) =>
      outline(text)
        .filter(({ kind }) => kinds.includes(kind))
        .filter(({ text }) => text.trim() && text.length <= LONGEST_LINE)
        .map((line) => ({ path, line })),
    );
}
