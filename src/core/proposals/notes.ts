import { shortHash } from '../base/text.ts';

// People write in a pull request's description too. Its marker holds a hash of each line that
// Harnessmith wrote, so every other line is a person's, and outlives a new description.

/** A fence or a table's rule, which anyone may write. */
const MARKUP = /^\s*(?:```|~~~|[|:-][\s|:-]*$)/;

export function lineHashes(text: string): string[] {
  return text.split(/\r?\n/).map(hashOfLine);
}

function hashOfLine(line: string): string {
  return shortHash(line.trim(), 6);
}

/** What is ours, and people's notes: those above our text, and the rest. */
export function parted(text: string, ours: string[]): { own: string; notes: [string, string] } {
  const isOurs = (line: string): boolean => !line.trim() || ours.includes(hashOfLine(line));
  const own: string[] = [];
  const notes: [string[], string[]] = [[], []];
  for (const paragraph of text.split(/\r?\n\r?\n/)) {
    const lines = paragraph.split(/\r?\n/);
    const isNote = !lines.every(isOurs);
    const kept = lines.filter(isOurs);
    if (isNote)
      notes[own.length > 0 ? 1 : 0].push(
        lines.filter((it) => !isOurs(it) || MARKUP.test(it)).join('\n'),
      );
    if (!isNote || kept.some((it) => it.trim() && !MARKUP.test(it))) own.push(kept.join('\n'));
  }
  return { own: own.join('\n\n'), notes: [notes[0].join('\n\n'), notes[1].join('\n\n')] };
}

/** The paragraphs that have a given hash, for a marker that has none for its lines. */
export function passageWith(hash: string | undefined, text: string): string {
  const all = text.replaceAll('\r\n', '\n').split('\n\n').slice(0, 100);
  for (let start = 0; start < all.length; start++)
    for (let end = all.length; end > start; end--) {
      const passage = all.slice(start, end).join('\n\n');
      if (shortHash(passage) === hash) return passage;
    }
  return '';
}
