import { exposureOf } from '../effect/exposure.ts';
import { sessionSources } from '../effect/sources.ts';
import { standingsOf } from '../effect/standing.ts';
import { writtenAt } from '../harness/line-age.ts';
import { placeOf } from '../harness/places.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Saving, savingsIn, type Titled } from '../proposals/saved.ts';
import type { WorkRecord } from '../record/record.ts';
import { lineAgainst } from '../replay/replay.ts';
import type { History } from './history.ts';

/** A checkout knows no pull requests, so the commit of a line against a weakness stands for one. */
export async function localSavings(
  { harness }: History,
  record: WorkRecord,
  weaknesses: Weakness[],
): Promise<Saving[]> {
  const changes: Titled[] = [];
  for (const weakness of weaknesses) {
    // A line whose advice fails is measured too, though it has stopped nothing.
    const place = lineAgainst(weakness, harness, true);
    if (!place || changes.some(({ branch }) => branch === placeOf(place))) continue;
    const time = await writtenAt(place, harness);
    // A line that is older than the mistake was not written against it.
    if (time === Infinity || !weakness.occurrences.some(({ at = '' }) => Date.parse(at) < time))
      continue;
    const added = [{ path: place.path, text: place.line.text }];
    changes.push({
      title: `${placeOf(place)}: ${weakness.title}`,
      branch: placeOf(place),
      keys: weakness.keys,
      exposure: exposureOf(weakness, { edit: { kind: 'add', path: place.path, rule: '' } }),
      merge: { at: new Date(time).toISOString(), commit: '', added, removed: [], references: [] },
    });
  }
  const standings = await standingsOf(changes, {
    harness,
    weaknesses,
    sources: {
      sessions: changes.length > 0 ? sessionSources(record) : [],
      ci: [],
      reviews: [],
    },
    contains: async () => undefined,
  });
  const proposals = changes.map((it) => ({ ...it, ...standings.get(it.branch)?.record }));
  return savingsIn({ proposals, standings, harness });
}
