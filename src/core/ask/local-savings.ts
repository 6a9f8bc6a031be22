import { uniqueBy } from '../base/lists.ts';
import { exposureOf } from '../effect/exposure.ts';
import { sessionSources } from '../effect/sources.ts';
import { standingsOf } from '../effect/standing.ts';
import { rulesSizes } from '../harness/budget.ts';
import { rulesSection } from '../harness/edit.ts';
import { writtenAt } from '../harness/line-age.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { type Saving, savingsIn, type Titled } from '../proposals/saved.ts';
import type { WorkRecord } from '../record/record.ts';
import { analysisOf, type History } from './history.ts';

/** A checkout knows no pull requests, so the commit of a line against a weakness stands for one. */
export async function localSavings(
  history: History,
  record: WorkRecord,
  known: Weakness[],
): Promise<Saving[]> {
  const { sessions } = record;
  const { harness, now } = history;
  // A line that `scan --apply` wrote is the one that would be proposed if it were not there.
  const bare = new Map([...harness.files].map(([path, text]) => [path, withoutRules(text)]));
  const weaknesses =
    rulesSizes(harness).length > 0
      ? [
          ...known,
          ...(await analysisOf({ ...history, harness: { ...harness, files: bare } }, sessions))
            .weaknesses,
        ]
      : known;
  const lines = linesIn(harness.files);
  const changes: Titled[] = [];
  for (const weakness of weaknesses) {
    const place = lines.find((it) => isAgainst(it, weakness));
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
  const arrivals = sessions.map(({ id }) => ({ id, endedAt: now }));
  const standings = await standingsOf(changes, {
    harness,
    weaknesses: uniqueBy(weaknesses, ({ id }) => id),
    sources: {
      sessions: changes.length > 0 ? sessionSources(record, arrivals) : [],
      ci: [],
      reviews: [],
    },
    contains: async () => undefined,
  });
  const proposals = changes.map((it) => ({ ...it, ...standings.get(it.branch)?.record }));
  return savingsIn({ proposals, standings, harness });
}

function withoutRules(text: string): string {
  const rules = new Set(rulesSection(outline(text)).map(({ number }) => number));
  // Blank lines stand in, so that the others keep their numbers.
  return text
    .split('\n')
    .map((line, index) => (rules.has(index + 1) ? '' : line))
    .join('\n');
}

function isAgainst(place: Place, weakness: Weakness): boolean {
  if (weakness.saidAt) return placeOf(place) === weakness.saidAt;
  const edit = weakness.change?.edit;
  return edit?.kind === 'add' && place.line.text.includes(edit.rule);
}
