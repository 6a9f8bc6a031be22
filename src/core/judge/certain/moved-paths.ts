import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../../base/lists.ts';
import { escapeRegExp, hasWord, listed } from '../../base/text.ts';
import { missingReferences } from '../../harness/dead-references.ts';
import type { Amendment } from '../../harness/edit.ts';
import { generatedFrom, type Harness, hasPath } from '../../harness/harness.ts';
import { type Place, placeOf } from '../../harness/places.ts';
import type { Candidate } from '../../ledger/entry.ts';
import type { Grounds } from '../grounds.ts';

// Each costs a look into the history, which in the App is a request to GitHub.
const MOST_LOOKUPS = 20;

/** Lines that name a path which git shows to have moved. It takes no session to know that. */
export async function movedPaths({ harness }: Grounds): Promise<Candidate[]> {
  const lookups = missingReferences(harness)
    .filter(
      ({ kind, place: { path } }) =>
        kind === 'path' && !generatedFrom(path, harness.files.get(path)),
    )
    .flatMap((it) => it.candidates.map((from) => ({ ...it, from: from.replace(/\/$/, '') })));
  const candidates: Candidate[] = [];
  for (const [from, references] of [...groupBy(lookups, (it) => it.from)].slice(0, MOST_LOOKUPS)) {
    const to = await destinationOf(from, harness);
    const amendments = uniqBy(references, ({ place }) => placeOf(place)).flatMap(
      (it) => (to && mended(it, from, to)) || [],
    );
    if (amendments.length === 0) continue;
    const paths = uniq(amendments.map(({ path }) => `\`${path}\``));
    const why = `${listed(paths)} ${paths.length > 1 ? 'send' : 'sends'} agents to \`${from}\`, which is gone. The history shows that it was moved to \`${to}\`.`;
    const draft = { headline: `\`${from}\` is now \`${to}\``, why, amendments };
    const certain = { occurrences: [], draft };
    candidates.push({
      by: 'fact',
      fact: `missing ${from}`,
      title: `\`${from}\` has moved`,
      signs: [],
      marks: [],
      certain,
    });
  }
  return candidates;
}

function mended(
  { place, written }: { place: Place; written: string },
  from: string,
  to: string,
): Amendment | undefined {
  const { text, number, isLocked } = place.line;
  const typed = written.replace(/\/$/, '');
  // `src/a.ts` is not in `src/a.tsx` or in `web/src/a.ts`.
  const whole = new RegExp(
    `(?<![\\p{L}\\d_./-])${escapeRegExp(typed)}(?!/?[\\p{L}\\d_-]|\\.\\w)`,
    'gu',
  );
  const after = text.replace(whole, () => writtenLike(typed, from, to));
  if (hasWord(text, to) || after === text || isLocked) return undefined;
  return { kind: 'amend', path: place.path, line: number, before: text, after };
}

/** A folder has moved if all its files went to one place. */
async function destinationOf(path: string, harness: Harness): Promise<string | undefined> {
  const moves = (await harness.movesOf?.(path)) ?? [];
  const places = moves
    .filter(({ from }) => `${from}/`.startsWith(`${path}/`))
    .map(({ from, to }) =>
      to.endsWith(from.slice(path.length))
        ? to.slice(0, to.length - from.length + path.length)
        : '',
    );
  const [place] = places;
  return place && places.every((it) => it === place) && hasPath(place, harness) ? place : undefined;
}

/** The new path, relative to the same folder as the old one was. */
function writtenLike(typed: string, from: string, to: string): string {
  if (typed === from) return to;
  const relative = posix.join(typed, posix.relative(from, to));
  return typed.startsWith('./') && !relative.startsWith('.') ? `./${relative}` : relative;
}
