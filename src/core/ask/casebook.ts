import { InputError } from '../base/input-error.ts';
import { paragraphs } from '../base/layout.ts';
import { numbered, plural } from '../base/text.ts';
import { countsIn } from '../judge/counts.ts';
import { failuresAsText, inParts, messageItems } from '../judge/survey.ts';
import { tagged } from '../model.ts';
import type { Citation } from '../record/occurrence.ts';
import type { WorkRecord } from '../record/record.ts';
import { citationOf, shortId } from '../report/citations.ts';
import { analysisOf, basisOf, type History, recentSessions, type Reply } from './history.ts';

const PART_CHARACTERS = 160_000;

/** One numbered item of the evidence, and where it comes from. */
export type Exhibit = { text: string; citations: Citation[] };

/** What the surveys read: the failures that recur, and all that people have typed, newest first. */
export function exhibitsIn(record: WorkRecord): Exhibit[] {
  return [
    ...countsIn(record).map((it) => ({
      text: failuresAsText(it, record),
      citations: it.occurrences.map(citationOf),
    })),
    ...messageItems(record)
      .map(({ text, messages }) => ({ text, citations: messages.map(citationOf) }))
      .reverse(),
  ];
}

export function partsOf(exhibits: Exhibit[]): Exhibit[][] {
  return inParts(exhibits, PART_CHARACTERS, ({ text }) => text);
}

/** What the surveys read, for an agent to read instead. */
export async function casebook(history: History, { part = 1 }: { part?: number }): Promise<Reply> {
  if (history.to === 'public')
    throw new InputError(
      "The casebook holds people's words, which this repository does not quote.",
    );
  const sessions = recentSessions(history);
  const parts = partsOf(exhibitsIn((await analysisOf(history, sessions)).record));
  const items = parts[part - 1] ?? [];
  if (part > Math.max(parts.length, 1))
    throw new InputError(`The casebook has only ${plural(parts.length, 'part')}.`);
  const cited = items.map(
    ({ text, citations: [first] }) => `${shortId(first?.session ?? '')}:${first?.line} ${text}`,
  );
  const text = paragraphs(
    `Part ${part} of ${Math.max(parts.length, 1)}. A person's words follow ». Each item opens with a citation for \`show\`.`,
    tagged('evidence', numbered(cited)),
    basisOf(history, sessions),
  );
  return { text, data: { part, parts: parts.length, items: items.length } };
}
