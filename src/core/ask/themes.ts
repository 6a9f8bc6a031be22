import { keywordsIn } from '../base/keywords.ts';
import { uniqueBy } from '../base/lists.ts';
import { clip } from '../base/text.ts';
import type { Place } from '../harness/places.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Citation } from '../record/occurrence.ts';
import { pullId, type ReviewedPull } from '../record/reviews.ts';
import { citationOf } from '../report/citations.ts';
import { keyAt, type Message, messagesIn } from '../sessions/messages.ts';
import type { Session } from '../sessions/session.ts';
import { citationOfMessage, isCorrection, LONGEST_CORRECTION } from './conversation.ts';
import { countIndependent } from './history.ts';
import { ORDER } from './instructions.ts';

/** One thing that people have said more than once. `weakness` is the model's name and remedy for it. */
export type Theme = { weakness?: Weakness; citations: Citation[]; keywords: string[] };

/** What the model has put together in some sessions, and then the corrections that share their words. */
export function themesIn(
  sessions: Session[],
  weaknesses: Weakness[],
  reviews: ReviewedPull[] = [],
): Theme[] {
  const ids = new Set([...sessions.map(({ id }) => id), ...reviews.map((it) => pullId(it.number))]);
  const byModel = weaknesses.flatMap((weakness) => {
    const said = weakness.occurrences.filter(
      (it) => it.speaker === 'person' && ids.has(it.session.id),
    );
    const citations = uniqueBy(said, keyAt).map(citationOf);
    return citations.length > 1
      ? { weakness, citations, keywords: keywordsIn(weakness.title) }
      : [];
  });
  const known = new Set(
    byModel.flatMap(({ citations }) => citations.map((it) => `${it.session}:${it.line}`)),
  );
  const isOne = countIndependent(sessions) === 1;
  const byWords: Theme[] = [];
  for (const message of messagesIn(sessions).filter((it) => !known.has(keyAt(it)))) {
    for (const quote of complaintsIn(message, isOne)) {
      const citation = { ...citationOfMessage(message), quote };
      const words = keywordsIn(quote);
      const theme = byWords.find(({ keywords }) => areAlike(keywords, words));
      if (!theme) byWords.push({ citations: [citation], keywords: words });
      else if (
        !theme.citations.some((it) => it.session === citation.session && it.line === citation.line)
      ) {
        theme.citations.push(citation);
        theme.keywords = theme.keywords.filter((it) => words.includes(it));
      }
    }
  }
  const commonestFirst = (a: Theme, b: Theme): number => b.citations.length - a.citations.length;
  const repeated = byWords.filter(({ citations }) => citations.length > 1);
  return [...byModel.sort(commonestFirst), ...repeated.sort(commonestFirst)];
}

/** Within one session, an order that is given twice was not followed, however politely it is put. */
function complaintsIn(message: Message, isOne: boolean): string[] {
  const isComplaint = message.before.length > 0 && isCorrection(message);
  if (!isOne) return isComplaint ? [clip(message.text, 300)] : [];
  // Later in a session, a long message is mostly pasted output.
  if (message.text.length > LONGEST_CORRECTION && message.before.length > 0) return [];
  const sentences = message.text.split(/(?<=[.!?]) /).filter((it) => it.length <= 300);
  return sentences.filter((it) => isComplaint || (ORDER.test(it) && !it.endsWith('?')));
}

function areAlike(a: string[], b: string[]): boolean {
  const shared = a.filter((word) => b.includes(word)).length;
  const [fewer, more] = [Math.min(a.length, b.length), Math.max(a.length, b.length)];
  return shared >= Math.max(Math.min(2, more), fewer / 2, more / 5, 1);
}

/** The shortest line that has most of a theme's words. */
export function ruleAbout({ keywords }: Theme, places: Place[]): Place | undefined {
  const needed = Math.max(Math.min(keywords.length, 2), keywords.length / 2, 1);
  const scored = places
    .filter(({ line }) => ORDER.test(line.text))
    .map((place) => ({
      place,
      score: keywordsIn(place.line.text).filter((it) => keywords.includes(it)).length,
    }));
  return scored
    .filter(({ score }) => score >= needed)
    .sort((a, b) => b.score - a.score || a.place.line.text.length - b.place.line.text.length)[0]
    ?.place;
}
