// Real transcripts, multiplied.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';

// A UUID, or an id such as toolu_01AbC…, call_AbC… or ses_20b5…
const ID = /\b(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?:toolu|call|ses)_\w{16,})\b/g;

/** Without end. Each round has fresh session and call ids, or `scan` would drop it as a copy. */
export function* copiedSessions(folders) {
  const files = folders
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((it) => join(folder, it)))
    .filter((file) => /\.jsonl?$/.test(file))
    // Shuffled, so that a part of a round has the mix of the whole.
    .sort((a, b) => hash(a).localeCompare(hash(b)));
  if (files.length === 0) throw new Error(`There are no transcripts in ${folders.join(', ')}.`);
  for (let round = 0; ; round++) {
    const fresh = (id) => id.slice(0, -8) + hash(`${round} ${id}`).slice(0, 8);
    for (const file of files)
      yield { extension: extname(file), text: readFileSync(file, 'utf8').replace(ID, fresh) };
  }
}

function hash(text) {
  return createHash('sha256').update(text).digest('hex');
}
