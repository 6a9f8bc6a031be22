import { createHash } from 'node:crypto';

/** At most `limit` characters, ending in an ellipsis where text was cut. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** At most `limit` characters: the start and the end, which is where output says the most. */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor((limit - 3) / 2);
  return `${text.slice(0, half)}\n…\n${text.slice(-half)}`.toWellFormed();
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** `12,345`. Here and in `listed`, Intl would cost a short command a tenth of its time. */
export function withCommas(count: number): string {
  return String(count).replace(/(?<!\.\d*)\B(?=(?:\d{3})+\b)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** `a, b and c` */
export function listed(items: string[], type: Intl.ListFormatType = 'conjunction'): string {
  if (items.length < 2) return items.join('');
  return `${items.slice(0, -1).join(', ')} ${type === 'disjunction' ? 'or' : 'and'} ${items.at(-1)}`;
}

export function numbered(items: string[]): string {
  return items.map((item, index) => `${index + 1}. ${item}`).join('\n');
}

export function shortHash(text: string, length = 8): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

/** Whether a text holds a word on its own: `test` is not in `test:unit`, `--test` or `src/test`. */
export function hasWord(text: string, word: string): boolean {
  return offsetsOfWord(text, word).length > 0;
}

const WORD_START = /(?<![\w/-]|\w\.)/y;
const WORD_END = /(?![\w/-]|[.:]\w)/y;

export function offsetsOfWord(text: string, word: string): number[] {
  const offsets: number[] = [];
  // Compiling a pattern for each word would take far longer than the search.
  for (let at = 0; word && (at = text.indexOf(word, at)) !== -1;) {
    [WORD_START.lastIndex, WORD_END.lastIndex] = [at, at + word.length];
    const isAlone = WORD_START.test(text) && WORD_END.test(text);
    if (isAlone) offsets.push(at);
    at += isAlone ? word.length : 1;
  }
  return offsets;
}
