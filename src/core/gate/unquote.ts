import { remembering } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import type { MessageOccurrence } from '../record/occurrence.ts';

const QUOTED_WORDS = 5;

type Said = Pick<MessageOccurrence, 'quote' | 'speaker' | 'reply'>;

// Every text of a judgement is compared with the same messages.
const withheldIn = remembering((said: Said[]) => {
  const spoken = said.filter(({ speaker }) => speaker !== 'tool');
  const texts = spoken.flatMap(({ quote, reply }) => [quote, reply?.text ?? '']).map(lettersOf);
  return { each: new Set(texts), all: texts.join('\n') };
}, new WeakMap());

/** A text with `…` in place of each run of five of people's words, unless the harness has it too. */
export function unquoted(text: string, said: Said[], { files }: Harness): string {
  // The first `Intl.Segmenter` takes a while to make.
  if (said.length === 0) return text;
  const { each, all } = withheldIn(said);
  const isOpen = (run: string): boolean =>
    [...files.values()].some((it) => lettersOf(it).includes(run));
  const segments = new Intl.Segmenter('en', { granularity: 'word' }).segment(text);
  const words = [...segments].filter(({ isWordLike }) => isWordLike);
  const isQuoted = Array.from({ length: text.length }, () => false);
  for (const [place, { index: start }] of words.entries()) {
    // A message of three or four words is quoted only if all of it is.
    for (const [more, last] of words.slice(place + 2, place + QUOTED_WORDS).entries()) {
      const end = last.index + last.segment.length;
      const run = lettersOf(text.slice(start, end));
      const isWithheld = more + 3 < QUOTED_WORDS ? each.has(run) : all.includes(run);
      if (isWithheld && !isOpen(run)) isQuoted.fill(true, start, end);
    }
  }
  const gapAt = (at: number): string => (isQuoted[at - 1] ? '' : '…');
  return text.replace(/[^]/g, (it, at: number) => (isQuoted[at] ? gapAt(at) : it));
}

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');
}
