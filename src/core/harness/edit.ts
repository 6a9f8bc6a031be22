import { type Line, outline } from './outline.ts';

/** A line that is reworded, or deleted if `after` is empty. */
export type Amendment = {
  kind: 'amend';
  path: string;
  line: number;
  before: string;
  after: string;
};
export type Addition = {
  kind: 'add';
  path: string;
  rule: string;
  withinBytes?: number;
  /** What stands above the rule if the file is new. */
  opening?: string;
};

/** A change to the instructions. `others` are the further lines that it takes, in any file. */
export type LineEdit = (Amendment | Addition) & { others?: (Amendment | Addition)[] };

/** Whole lines that are replaced, or without `after` deleted. */
export type Rewrite = {
  kind: 'remove' | 'compress';
  path: string;
  lines: { before: string; after?: string }[];
};

const RULES_HEADING = '## Project-local rules';

export function partsOf({ others = [], ...first }: LineEdit): (Amendment | Addition)[] {
  return [first, ...others];
}

/** The file's new text, with every other byte kept. Undefined if the edit does not apply. */
export function applyEdit(edit: Amendment | Addition | Rewrite, text = ''): string | undefined {
  if ('lines' in edit) return rewrite(edit, text);
  return edit.kind === 'amend' ? amend(edit, text) : add(edit, text);
}

/** The lines of the `Project-local rules` section, from its heading on. */
export function rulesSection(lines: Line[]): Line[] {
  const start = lines.findIndex(
    ({ kind, text }) =>
      kind === 'heading' && text.trim().toLowerCase() === RULES_HEADING.toLowerCase(),
  );
  if (start === -1) return [];
  const end = lines.findIndex((line, index) => index > start && startsSection(line));
  return lines.slice(start, end === -1 ? undefined : end);
}

function amend(edit: Amendment, text: string): string | undefined {
  const distance = ({ number }: Line): number => Math.abs(number - edit.line);
  const [line] = outline(text)
    .filter((candidate) => candidate.text === edit.before)
    .sort((a, b) => distance(a) - distance(b));
  if (!line || line.isLocked) return undefined;
  const [head, tail] = [text.slice(0, line.offset), text.slice(endOf(line))];
  return edit.after ? head + edit.after + tail : joinAround(head, tail);
}

function rewrite({ lines }: Rewrite, text: string): string | undefined {
  const all = outline(text);
  const free = new Set([...rulesSection(all), ...all].filter(({ isLocked }) => !isLocked));
  const fates = new Map<Line, string | undefined>();
  for (const { before, after } of lines) {
    const line = [...free].find((it) => it.text === before);
    if (!line) return undefined;
    free.delete(line);
    fates.set(line, after);
  }
  return all.reduceRight((result, line) => {
    if (!fates.has(line)) return result;
    const after = fates.get(line);
    const [head, tail] = [result.slice(0, line.offset), result.slice(endOf(line))];
    return after === undefined ? joinAround(head, tail) : head + after + tail;
  }, text);
}

/** Joins the text around a deleted line, and drops the blank line that this leaves over. */
function joinAround(head: string, tail: string): string {
  if (tail === '') return head.replace(/(?:\r?\n)+$/, '');
  const rest = tail.replace(/^\r?\n/, '');
  if (/^\uFEFF?$/.test(head)) return head + rest.replace(/^\r?\n/, '');
  return /^(?:\r?\n|$)/.test(rest) ? head.replace(/(?<=\n)\r?\n$/, '') + rest : head + rest;
}

function add(edit: Addition, text: string): string | undefined {
  const bullet = `- ${edit.rule}`;
  const lines = outline(text);
  if (lines.some((line) => line.text === bullet)) return undefined;
  if (lines.length === 0)
    return (
      text + [...(edit.opening ? [edit.opening, ''] : []), RULES_HEADING, '', bullet, ''].join('\n')
    );

  for (const { after, inserted } of placesFor(bullet, lines)) {
    const eol = lineEndAt(text, endOf(after));
    const head = text.slice(0, endOf(after)) + eol + inserted.join(eol);
    if (Buffer.byteLength(head) > (edit.withinBytes ?? Infinity)) continue;
    const result = head + text.slice(endOf(after));
    const added = outline(result)[after.number + inserted.indexOf(bullet)];
    if (added?.kind === 'prose' && !added.isLocked && !added.generatedBlock) return result;
  }
  return undefined;
}

/** Places for a new rule, best first: the rules section, else a new section as late as possible. */
function placesFor(bullet: string, lines: Line[]): { after: Line; inserted: string[] }[] {
  const isBlank = (line?: Line): boolean => !line?.text.trim();
  const padded = (after: Line, block: string[]): { after: Line; inserted: string[] } => ({
    after,
    inserted: [
      ...(isBlank(after) ? [] : ['']),
      ...block,
      ...(isBlank(lines[after.number]) ? [] : ['']),
    ],
  });

  const section = rulesSection(lines);
  if (section[0]) {
    const listEnds = section.filter(({ endsList }) => endsList).reverse();
    return [
      ...listEnds.map((after) => ({ after, inserted: [bullet] })),
      padded(section[0], [bullet]),
    ];
  }
  const ends = lines.filter(({ number }) => !lines[number] || startsSection(lines[number]));
  return ends.reverse().map((after) => padded(after, [RULES_HEADING, '', bullet]));
}

function startsSection({ kind, text }: Line): boolean {
  return kind === 'heading' && /^##?\s/.test(text);
}

/** How the line at an offset ends, or else the last line that has an end. A file may mix both kinds. */
export function lineEndAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset);
  return text[(next === -1 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

function endOf({ offset, text }: Line): number {
  return offset + text.length;
}
