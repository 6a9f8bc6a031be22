import { shortHash } from '../base/text.ts';
import { generatedFrom, type Harness } from './harness.ts';
import { type Line, lineEndAt, outline } from './outline.ts';
import { sectionsIn } from './sections.ts';

/**
 * A section goes from `path` to the new file `to`, and leaves its heading and a pointer. The edit
 * holds none of the text: that is taken from the file, so no byte can differ.
 */
export type SectionMove = {
  kind: 'move';
  path: string;
  heading: string;
  /** Of the section as it stands in `path`. Once anyone changes that, the edit no longer applies. */
  hash: string;
  to: string;
  /** The front matter of a rule or a skill. */
  opening?: string;
  pointer: string;
  /** The text of `to` takes the pointer's place again, and that file goes. */
  isBack?: boolean;
};

/** A heading with all its subsections, and without the blank lines and comments before the next. */
export type Chapter = Pick<SectionMove, 'path' | 'heading' | 'hash'> & {
  text: string;
  lines: [Line, ...Line[]];
};

const FRONT_MATTER = /^---\r?\n[^]*?\n---\s*\n/;
const FILLER = /^\s*(?:<!--.*-->\s*)?$/;

export function chaptersIn(path: string, { files }: Harness): Chapter[] {
  const whole = files.get(path) ?? '';
  const [all, sections] = [outline(whole), sectionsIn(path, whole)];
  return sections.flatMap(({ heading, level, line }) => {
    const next = sections.find((it) => it.line > line && it.level <= level);
    const [first, ...below] = all.slice(line - 1, next && next.line - 1);
    const end = below.findLast((it) => !FILLER.test(it.text));
    if (!first?.text.startsWith('#') || !end || level === 0) return [];
    const text = whole.slice(first.offset, end.offset + end.text.length);
    const lines: Chapter['lines'] = [first, ...below.slice(0, end.number - line)];
    return { path, heading, hash: shortHash(text, 16), text, lines };
  });
}

/** The section in its own file, and in every other that has the same bytes. */
export function chaptersOf({ hash, heading }: SectionMove, harness: Harness): Chapter[] {
  return [...harness.files]
    .filter(([, text]) => text.includes(heading))
    .flatMap(([path]) => chaptersIn(path, harness).find((it) => it.hash === hash) ?? []);
}

/** Whether a person has locked any of it, or a tool would write it again. */
export function isFixed({ path, lines }: Chapter, { files }: Harness): boolean {
  const isGenerated = Boolean(generatedFrom(path, files.get(path)));
  return isGenerated || lines.some((it) => it.isLocked || it.generatedBlock);
}

/** The new text of each file. Empty if the move does not apply. */
export function movedFiles(edit: SectionMove, harness: Harness): Map<string, string> {
  const { path, to, opening = '', pointer, isBack } = edit;
  const { files, tree } = harness;
  const chapters = chaptersOf(edit, harness);
  const own = chapters.find((it) => it.path === path);
  const isFree = isBack ? files.has(to) : !tree.has(to);
  if (!own || !isFree || chapters.some((it) => isFixed(it, harness))) return new Map();

  const eol = lineEndAt(files.get(path) ?? '', own.lines[0].offset);
  const [here, there] = isBack
    ? [bodyOf(to, harness), '']
    : [[own.lines[0].text, '', pointer].join(eol), opening.replaceAll('\n', eol) + own.text + eol];
  const edited = chapters.map(({ path: holder, text, lines: [{ offset }] }): [string, string] => {
    const old = files.get(holder) ?? '';
    return [holder, old.slice(0, offset) + here + old.slice(offset + text.length)];
  });
  return new Map([...edited, [to, there]]);
}

/** If a file holds a moved section, the way back. The files show that: a heading, and one line that names a file with that heading. */
export function wayBackFrom(to: string, harness: Harness): SectionMove | undefined {
  const [opening] = bodyOf(to, harness).split(/\r?\n/);
  const stubs = [...harness.files]
    .filter(([path, text]) => path !== to && text.includes(`\`${to}\``))
    .flatMap(([path]) => chaptersIn(path, harness));
  for (const { path, heading, hash, lines } of stubs) {
    const [title, pointer, more] = lines.map((it) => it.text).filter((it) => it.trim());
    if (title === opening && pointer?.includes(`\`${to}\``) && !more)
      return { kind: 'move', path, heading, hash, to, pointer, isBack: true };
  }
  return undefined;
}

function bodyOf(path: string, { files }: Harness): string {
  return (files.get(path) ?? '').replace(FRONT_MATTER, '').replace(/\r?\n$/, '');
}
