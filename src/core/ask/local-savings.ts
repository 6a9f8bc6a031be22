import { uniqueBy } from '../base/lists.ts';
import { exposureOf } from '../effect/exposure.ts';
import { sessionSources } from '../effect/sources.ts';
import { standingsOf } from '../effect/standing.ts';
import { rulesSizes } from '../harness/budget.ts';
import { rulesSection } from '../harness/edit.ts';
import { writtenAt } from '../harness/line-age.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { type Saving, savingsIn, type Titled } from '../proposals/saved.ts';
import type { Weakness } from '../remedy/weakness.ts';
import type { Session } from '../sessions/session.ts';
import { analysisOf, type History } from './history.ts';

/** A checkout knows no pull requests, so the commit of a line against a weakness stands for one. */
export async function localSavings(
  history: History,
  sessions: Session[],
  known: Weakness[],
): Promise<Saving[]> {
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
    if (time === Infinity || !weakness.findings.some(({ at = '' }) => Date.parse(at) < time))
      continue;
    const added = [{ path: place.path, text: place.line.text }];
    changes.push({
      title: `${placeOf(place)}: ${weakness.title}`,
      branch: placeOf(place),
      causes: weakness.causes,
      exposure: exposureOf(weakness, { edit: { kind: 'add', path: place.path, rule: '' } }),
      merge: { at: new Date(time).toISOString(), commit: '', added, removed: [], references: [] },
    });
  }
  const rows = sessions.map(({ id }) => ({ id, endedAt: now, size: 0, critiquedSize: 0 }));
  const standings = await standingsOf(changes, {
    harness,
    groups: uniqueBy(weaknesses, ({ id }) => id),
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

function withoutRules(text: string): string {
  const rules = new Set(rulesSection(outline(text)).map(({ number }) => number));
  // Blank lines stand in, so that the others keep their numbers.
  return text
    .split('\n')
    .map((line, index) => (rules.has(index + 1) ? '' : line))
    .join('\n');
}

function isAgainst(place: Place, weakness: Weakness): boolean {
  if (weakness.state === 'covered') return placeOf(place) === weakness.coveredAt;
  if ('ignoredAt' in weakness) return placeOf(place) === weakness.ignoredAt;
  const edit = weakness.change?.edit;
  return edit?.kind === 'add' && place.line.text.includes(edit.rule);
}
