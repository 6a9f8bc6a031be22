import { posix } from 'node:path';
import { escapeRegExp, hasWord } from '../base/text.ts';
import { deadReferences } from '../harness/dead-references.ts';
import type { LineEdit } from '../harness/edit.ts';
import { editedFiles } from '../harness/files.ts';
import { generatedFrom, type Harness, hasPath } from '../harness/harness.ts';
import { faultOf } from './limits.ts';

// Each costs a look into the history, which in the App is a request to GitHub.
const MOST_LOOKUPS = 20;

/** A line names a path that git shows to have moved. It takes no session to know that. */
export type Rename = { from: string; to: string; edit: LineEdit };

export async function renamesIn(harness: Harness): Promise<Rename[]> {
  const lookups = deadReferences(harness)
    .filter(
      ({ kind, place: { path } }) =>
        kind === 'path' && !generatedFrom(path, harness.files.get(path)),
    )
    .flatMap((it) => it.candidates.map((from) => ({ ...it, from: from.replace(/\/$/, '') })));
  const renames: Rename[] = [];
  for (const { place, written, from } of lookups.slice(0, MOST_LOOKUPS)) {
    const to = await destinationOf(from, harness);
    const { text, number } = place.line;
    const typed = written.replace(/\/$/, '');
    if (!to || hasWord(text, to)) continue;
    // `src/a.ts` is not in `src/a.tsx` or in `web/src/a.ts`.
    const whole = new RegExp(
      `(?<![\\p{L}\\d_./-])${escapeRegExp(typed)}(?!/?[\\p{L}\\d_-]|\\.\\w)`,
      'gu',
    );
    const after = text.replace(whole, () => writtenLike(typed, from, to));
    const edit = { kind: 'amend', path: place.path, line: number, before: text, after } as const;
    if (editedFiles(edit, harness) && !faultOf(edit, harness)) renames.push({ from, to, edit });
  }
  return harness.settings.changes.includes('amend') ? renames : [];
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
