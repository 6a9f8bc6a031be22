// The least that reading transcripts can cost: node test/bench/bare-parse.mjs FOLDER
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const folder = process.argv[2];
for (const name of readdirSync(folder)) {
  const bytes = readFileSync(join(folder, name));
  if (name.endsWith('.json')) parse(bytes.toString());
  else {
    for (let start = 0, end; (end = bytes.indexOf(0x0a, start)) !== -1; start = end + 1)
      parse(bytes.toString('utf8', start, end));
  }
}

function parse(text) {
  try {
    JSON.parse(text);
  } catch {
    // Real transcripts have broken lines.
  }
}
