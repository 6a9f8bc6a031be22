import { remembering } from '../base/lists.ts';
import type { Harness } from '../harness/harness.ts';
import type { MessageOccurrence } from '../record/occurrence.ts';

const QUOTED_WORDS = 5;

/** Gives a text with `…` in place of whatever it quotes. */
export type Unquote = (text: string) => string;

/** Takes out each run of five of people's words, unless the harness has it too. */
export function unquoteFor(said: Said[], harness: Harness): Unquote {
  return unquoters(said)(harness);
}

type Said = Pick<MessageOccurrence, 'quote' | 'speaker' | 'reply'>;

// Every text of a judgement is compared with the same messages.
const unquoters = remembering(
  (said: Said[]) =>
    remembering((harness: Harness) => unquoter(said, harness), new WeakMap<Harness, Unquote>()),
  new WeakMap<Said[], (harness: Harness) => Unquote>(),
);

function unquoter(said: Said[], harness: Harness): Unquote {
  const withheld = said.flatMap(({ speaker, quote, reply }) =>
    speaker === 'tool' ? [] : [quote, reply?.text ?? ''],
  );
  if (withheld.length === 0) return (text) => text;
  const [secret, open] = [withheld, [...harness.files.values()]].map((texts) =>
    texts.map(lettersOf).join('\n'),
  );
  const whole = new Set(withheld.map(lettersOf));
  const segmenter = new Intl.Segmenter('en', { granularity: 'word' });
  return remembering((text: string) => {
    const words = [...segmenter.segment(text)].filter(({ isWordLike }) => isWordLike);
    const isQuoted = Array.from({ length: text.length }, () => false);
    for (const [place, { index: start }] of words.entries()) {
      // A message of three or four words is quoted only if all of it is.
      for (const [more, last] of words.slice(place + 2, place + QUOTED_WORDS).entries()) {
        const end = last.index + last.segment.length;
        const run = lettersOf(text.slice(start, end));
        const isWithheld = more + 3 < QUOTED_WORDS ? whole.has(run) : secret?.includes(run);
        if (isWithheld && !open?.includes(run)) isQuoted.fill(true, start, end);
      }
    }
    return text.replace(/[^]/g, (it, at: number) =>
      !isQuoted[at] ? it : isQuoted[at - 1] ? '' : '…',
    );
  });
}

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
