// How many tokens of digest the model reads for each session: node test/bench/digest-size.mjs FOLDER...
import { estimateTokenCount } from 'tokenx';
import { readTranscript, transcriptsIn } from '../../dist/adapters/local/transcripts.js';
import { digestOf } from '../../dist/core/findings/digest.js';

const BUDGET = 10_000;

const sizes = [];
for (const folder of process.argv.slice(2)) {
  for (const file of await transcriptsIn(folder)) {
    const parts = digestOf((await readTranscript(file)).events);
    sizes.push(parts.reduce((sum, { text }) => sum + estimateTokenCount(text), 0));
  }
}
const mean = Math.round(sizes.reduce((sum, size) => sum + size) / sizes.length);
console.log(
  `Digests of ${sizes.length} sessions: mean ${mean} tokens, largest ${Math.max(...sizes)}`,
);
process.exitCode = mean <= BUDGET ? 0 : 1;
