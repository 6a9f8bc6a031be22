import { keywordsIn } from '../base/keywords.ts';
import { bullets, paragraphs, section } from '../base/layout.ts';
import { clip, plural } from '../base/text.ts';
import type { Harness } from '../harness/harness.ts';
import { type Place, placeOf } from '../harness/places.ts';
import type { Citation } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import type { Item } from '../report/account.ts';
import { citationAt, citationOf, type Quotes } from '../report/citations.ts';
import { code } from '../report/quoting.ts';
import { loadedLines } from './instructions.ts';
import { questionsIn } from './trends.ts';

export type Matches = { items: Item[]; lines: Citation[]; rules: Place[] };

/** The weaknesses, lines of the record and instructions that hold the most of a question's words. */
export function matchesOf(
  question: string,
  { items, record }: { items: Item[]; record: WorkRecord },
  harness: Harness,
): Matches {
  const words = keywordsIn(question);
  function best<T>(all: T[], textOf: (it: T) => string): T[] {
    const scores = all.map((it) => keywordsIn(textOf(it)).filter((word) => words.includes(word)));
    const most = scores.reduce((max, it) => Math.max(max, it.length), Math.min(words.length, 1));
    return all.filter((_it, index) => scores[index]?.length === most);
  }
  const { sessions, failures, ci, messages } = record;
  // Plain text may show no commands at all, so it is read as it stands.
  const pasted = sessions
    .filter(({ format }) => format === 'text')
    .flatMap((session) =>
      session.events.flatMap((it) =>
        'text' in it ? citationAt(session, it, it.text, 'person') : [],
      ),
    );
  const said = [...failures, ...ci, ...messages].map(citationOf).reverse();
  const listed = items.filter(({ group }) => group !== 'routine');
  return {
    items: best(listed, ({ title }) => title),
    lines: best([...sessions.flatMap(questionsIn), ...said, ...pasted], ({ quote }) => quote),
    rules: words.length > 0 ? best(loadedLines(sessions, harness), ({ line }) => line.text) : [],
  };
}

export function matchesText({ lines, rules }: Matches, quotes: Quotes): string {
  const quoted = rules.map((it) => `${code(placeOf(it))} ${code(clip(it.line.text, 160))}`);
  return paragraphs(
    section('In the record', lines[0] && `${plural(lines.length, 'line')}:${quotes(lines)}`),
    section('In the instructions', bullets(quoted.slice(0, 3))),
  );
}
