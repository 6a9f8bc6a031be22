import { exposureOf } from '../effect/exposure.ts';
import { sessionSources } from '../effect/sources.ts';
import { standingsOf } from '../effect/standing.ts';
import { writtenAt } from '../harness/line-age.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { type Saving, savingsIn, type Titled } from '../proposals/saved.ts';
import type { Weakness } from '../remedy/weakness.ts';
import type { Session } from '../sessions/session.ts';
import type { History } from './history.ts';

/** A checkout knows no pull requests, so the commit of a line against a weakness stands for one. */
export async function localSavings(
  { harness, now }: History,
  sessions: Session[],
  weaknesses: Weakness[],
): Promise<Saving[]> {
  const lines = linesIn(harness.files);
  const changes: Titled[] = [];
  for (const weakness of weaknesses) {
    const title =
      'ignoredAt' in weakness
        ? weakness.ignoredAt
        : weakness.state === 'covered' && weakness.coveredAt;
    const place = lines.find((it) => placeOf(it) === title);
    const time = place ? await writtenAt(place, harness) : Infinity;
    // A line that is older than the mistake was not written against it.
    if (
      !title ||
      !place ||
      time === Infinity ||
      !weakness.findings.some(({ at = '' }) => Date.parse(at) < time)
    )
      continue;
    const added = [{ path: place.path, text: place.line.text }];
    changes.push({
      title: `${title}: ${weakness.title}`,
      branch: weakness.id,
      causes: weakness.causes,
      exposure: exposureOf(weakness, { edit: { kind: 'add', path: place.path, rule: '' } }),
      merge: { at: new Date(time).toISOString(), commit: '', added, removed: [], references: [] },
    });
  }
  const rows = sessions.map(({ id }) => ({ id, endedAt: now, size: 0, critiquedSize: 0 }));
  const standings = await standingsOf(changes, {
    harness,
    groups: weaknesses,
    topics: [],
    sources: {
      sessions: changes.length > 0 ? sessionSources(sessions, rows) : [],
      ci: [],
      reviews: [],
    },
    contains: async () => undefined,
  });
  const proposals = changes.map((it) => ({ ...it, ...standings.get(it.branch)?.record }));
  return savingsIn({ proposals, standings, harness });
}
