// Each text has a row of 1,024 bits. Each run of three ASCII letters in it sets one of them.
const WORDS_IN_ROW = 32;

/** Gives the items whose text may hold all the words of a text: every item that does, and few others. */
export type Search<T> = (words: string) => T[];

/** For searching many texts many times, in any letter case. */
export function searchAmong<T>(items: T[], textsOf: (item: T) => string[]): Search<T> {
  const rows = new Int32Array(items.length * WORDS_IN_ROW);
  items.forEach((item, row) => textsOf(item).forEach((text) => mark(text, rows, row)));
  return (words) => {
    const wanted = new Int32Array(WORDS_IN_ROW);
    mark(words, wanted, 0);
    const found: T[] = [];
    const used = [...wanted.keys()].filter((word) => wanted[word]);
    for (let row = 0; row < items.length; row++) {
      let count = 0;
      for (; count < used.length; count++) {
        const word = used[count] ?? 0;
        if ((wanted[word] ?? 0) & ~(rows[row * WORDS_IN_ROW + word] ?? 0)) break;
      }
      if (count === used.length) found.push(items[row] as T);
    }
    return found;
  };
}

function mark(text: string, rows: Int32Array, row: number): void {
  let [run, length] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    // Setting this bit makes an ASCII letter a small one.
    const code = text.charCodeAt(at) | 0x20;
    length = code >= 0x61 && code <= 0x7a ? length + 1 : 0;
    run = ((run << 8) | (code & 0xff)) & 0xffffff;
    if (length < 3) continue;
    const bit = Math.imul(run, 0x9e3779b1) >>> 22;
    const word = row * WORDS_IN_ROW + (bit >> 5);
    rows[word] = (rows[word] ?? 0) | (1 << (bit & 31));
  }
}
