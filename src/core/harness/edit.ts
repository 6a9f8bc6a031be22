import { dropWhile, minBy, takeWhile } from 'es-toolkit';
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

type Insertion = { after: Line; inserted: string[] };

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
  const isTitle = ({ kind, text }: Line): boolean =>
    kind === 'heading' && text.trim().toLowerCase() === RULES_HEADING.toLowerCase();
  const [title, ...below] = dropWhile(lines, (it) => !isTitle(it));
  return title ? [title, ...takeWhile(below, (it) => !startsSection(it))] : [];
}

function amend(edit: Amendment, text: string): string | undefined {
  const alike = outline(text).filter((it) => it.text === edit.before);
  const line = minBy(alike, ({ number }) => Math.abs(number - edit.line));
  return !line || line.isLocked ? undefined : replaced(text, line, edit.after || undefined);
}

function rewrite({ lines }: Rewrite, text: string): string | undefined {
  const all = outline(text);
  const free = [...rulesSection(all), ...all].filter(({ isLocked }) => !isLocked);
  const fates = new Map<Line, string | undefined>();
  for (const { before, after } of lines) {
    const line = free.find((it) => it.text === before && !fates.has(it));
    if (!line) return undefined;
    fates.set(line, after);
  }
  return all
    .filter((line) => fates.has(line))
    .reduceRight((result, line) => replaced(result, line, fates.get(line)), text);
}

/** Without `after` the line goes, and so does a blank line that this leaves over. */
function replaced(text: string, line: Line, after?: string): string {
  const [head, tail] = [text.slice(0, line.offset), text.slice(endOf(line))];
  if (after !== undefined) return head + after + tail;
  if (tail === '') return head.replace(/(?:\r?\n)+$/, '');
  const rest = tail.replace(/^\r?\n/, '');
  if (/^\uFEFF?$/.test(head)) return head + rest.replace(/^\r?\n/, '');
  return /^(?:\r?\n|$)/.test(rest) ? head.replace(/(?<=\n)\r?\n$/, '') + rest : head + rest;
}

function add(edit: Addition, text: string): string | undefined {
  const bullet = `- ${edit.rule}`;
  const lines = outline(text);
  if (lines.some((line) => line.text === bullet)) return undefined;
  const opening = edit.opening ? `${edit.opening}\n\n` : '';
  if (lines.length === 0) return `${text}${opening}${RULES_HEADING}\n\n${bullet}\n`;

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
function placesFor(bullet: string, lines: Line[]): Insertion[] {
  const gap = (line?: Line): string[] => (line?.text.trim() ? [''] : []);
  const padded = (after: Line, block: string[]): Insertion => ({
    after,
    inserted: [...gap(after), ...block, ...gap(lines[after.number])],
  });
  const section = rulesSection(lines);
  const inList = section.flatMap((after) => (after.endsList ? { after, inserted: [bullet] } : []));
  if (section[0]) return [...inList.reverse(), padded(section[0], [bullet])];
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
