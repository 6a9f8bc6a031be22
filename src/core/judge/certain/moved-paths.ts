import { posix } from 'node:path';
import { escapeRegExp, uniq, uniqBy } from 'es-toolkit';
import { groupBy } from '../../base/lists.ts';
import { hasWord, listed } from '../../base/text.ts';
import { missingReferences } from '../../harness/dead-references.ts';
import { amendment } from '../../harness/edit.ts';
import { generatedFrom, type Harness, hasPath, placeOf } from '../../harness/harness.ts';
import type { Fact } from '../../ledger/ledger.ts';
import type { Grounds } from '../grounds.ts';

// Each costs a look into the history, which in the App is a request to GitHub.
const MOST_LOOKUPS = 20;

/** Lines that name a path which git shows to have moved. It takes no session to know that. */
export async function movedPaths({ harness }: Grounds): Promise<Fact[]> {
  const lookups = missingReferences(harness)
    .filter(({ kind }) => kind === 'path')
    .filter(({ place: { path } }) => !generatedFrom(path, harness.files.get(path)))
    .flatMap((it) => it.candidates.map((from) => ({ ...it, from: from.replace(/\/$/, '') })));
  const facts: Fact[] = [];
  for (const [from, references] of [...groupBy(lookups, (it) => it.from)].slice(0, MOST_LOOKUPS)) {
    const to = await destinationOf(from, harness);
    if (!to) continue;
    const amendments = uniqBy(references, ({ place }) => placeOf(place))
      .filter(({ place: { line } }) => !line.isLocked && !hasWord(line.text, to))
      .map(({ place, written }) => amendment(place, mended(place.line.text, written, from, to)))
      .filter(({ before, after }) => after !== before);
    if (amendments.length === 0) continue;
    const paths = uniq(amendments.map(({ path }) => `\`${path}\``));
    const why = `${listed(paths)} ${paths.length > 1 ? 'send' : 'sends'} agents to \`${from}\`, which is gone. The history shows that it was moved to \`${to}\`.`;
    const draft = { headline: `\`${from}\` is now \`${to}\``, why, amendments };
    facts.push({ fact: `missing ${from}`, title: `\`${from}\` has moved`, occurrences: [], draft });
  }
  return facts;
}

/** The new path is written relative to the same folder as the old one was. */
function mended(text: string, written: string, from: string, to: string): string {
  const typed = written.replace(/\/$/, '');
  const relative = typed === from ? to : posix.join(typed, posix.relative(from, to));
  const dot = typed.startsWith('./') && !relative.startsWith('.') ? './' : '';
  // `src/a.ts` is not in `src/a.tsx` or in `web/src/a.ts`.
  const whole = `(?<![\\p{L}\\d_./-])${escapeRegExp(typed)}(?!/?[\\p{L}\\d_-]|\\.\\w)`;
  return text.replace(new RegExp(whole, 'gu'), () => dot + relative);
}

/** A folder has moved if all its files went to one place. */
async function destinationOf(path: string, harness: Harness): Promise<string | undefined> {
  const all = (await harness.movesOf?.(path)) ?? [];
  const moves = all.filter(({ from }) => `${from}/`.startsWith(`${path}/`));
  const [first] = moves;
  const place = first?.to.slice(0, first.to.length - first.from.length + path.length);
  const isWhole = moves.every(({ from, to }) => to === place + from.slice(path.length));
  return place && isWhole && hasPath(place, harness) ? place : undefined;
}
