// How often each verdict comes, and how soon, in a seeded simulation. Usage: node test/bench/effect.mjs [THRESHOLD] [RUNS]
import { outcomeOf } from '../../dist/core/effect/outcome.js';
import {
  BASE_RATES,
  SELECTIONS,
  shareReported,
  verdictsIn,
} from '../support/effect-simulation.mjs';

const [threshold = 3, runs = 20_000] = process.argv.slice(2).map(Number);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const VERDICTS = ['fixed', 'better', 'no better', 'worse'];
const DROPS = [
  [0.9, 0.9],
  [0.5, 0.5],
  [0.3, 0.3],
  [0.9, 0.45],
  [0.5, 0.35],
  [0.5, 0.25],
  [0.3, 0.1],
  [0.5, 0.05],
];

for (const selection of Object.keys(SELECTIONS)) {
  for (const counted of [['fixed'], ['fixed', 'better']]) {
    const shares = BASE_RATES.map((rate) => {
      const options = {
        selection,
        before: rate,
        after: rate,
        later: 500,
        runs,
        threshold,
        counted,
      };
      return `${percent(shareReported(outcomeOf, options))} at ${100 * rate}%`;
    });
    console.log(
      `A useless change is ever ${counted.join(' or ')}, sessions ${selection}: ${shares.join(', ')}`,
    );
  }
}
const sharp = { selection: 'together', before: 0.5, after: 0.05, later: 30, runs, threshold };
console.log(
  `A drop from 50% to 5% is fixed within 30 sessions: ${percent(shareReported(outcomeOf, sharp))}`,
);

console.log('\nThe first verdict within 200 sessions, and the median session at which it comes:');
for (const [selection, size] of [
  ['arriving', 20],
  ['together', 20],
  ['together', 100],
]) {
  for (const [before, after] of DROPS) {
    const options = { selection, size, before, after, later: 200, runs, threshold };
    const firsts = verdictsIn(outcomeOf, options).flatMap((verdicts) => [...verdicts].slice(0, 1));
    const cells = VERDICTS.map((verdict) => {
      const times = firsts.flatMap(([it, at]) => (it === verdict ? at : [])).sort((a, b) => a - b);
      return `${verdict} ${percent(times.length / runs)} (${times[times.length >> 1] ?? '-'})`;
    });
    console.log(
      `${selection} ${size}, ${100 * before}% to ${100 * after}%: ${cells.join(', ')}, too early ${percent(1 - firsts.length / runs)}`,
    );
  }
}
