import { sessionsUnder, writtenAt } from '../../harness/line-age.ts';
import { type Place, placeOf } from '../../harness/places.ts';
import type { Certain } from '../../ledger/entry.ts';
import { type Draft, wait } from '../../ledger/weakness.ts';
import { countSources, type Occurrence } from '../../record/occurrence.ts';
import type { Grounds } from '../grounds.ts';

/** A line counts as ignored only if the mistake went on, in enough sessions, after it was written. Then a hook follows. */
export async function enforcing(
  place: Place,
  hook: Omit<Draft, 'why'>,
  occurrences: Occurrence[],
  { record, harness }: Grounds,
): Promise<Certain> {
  const under = new Set((await sessionsUnder(place, record.sessions, harness)).map(({ id }) => id));
  const since = await writtenAt(place, harness);
  const later = occurrences.filter(({ kind, session, at = '' }) =>
    kind === 'ci' ? Date.parse(at) >= since : under.has(session.id),
  );
  const saidAt = { path: place.path, text: place.line.text };
  if (countSources(later) < harness.settings.threshold)
    return {
      saidAt,
      instead: wait(
        'covered',
        `${placeOf(place)} already says how, so another line would not help.`,
      ),
    };
  return {
    saidAt,
    draft: {
      ...hook,
      why: `Line ${place.line.number} of ${place.path} already says how, and agents ignore it.`,
    },
  };
}
