// How often each verdict comes, in a seeded simulation. Usage: node test/bench/effect.mjs [THRESHOLD] [RUNS]
import { outcomeOf } from '../../dist/core/effect/outcome.js';
import { BASE_RATES, SELECTIONS, shareReported } from '../support/effect-simulation.mjs';

const [threshold = 3, runs = 20_000] = process.argv.slice(2).map(Number);
const HELPED = ['fixed', 'better'];
const FAILED = ['no better', 'worse'];
const ROWS = [
  ...BASE_RATES.flatMap((rate) => [
    [rate, rate, 500, ['fixed']],
    [rate, rate, 500, HELPED],
  ]),
  [0.5, 0.5, 200, FAILED],
  [0.5, 0.25, 200, FAILED],
  [0.2, 0.1, 200, HELPED],
  [0.5, 0.25, 200, HELPED],
  [0.9, 0.45, 200, HELPED],
  [0.5, 0.05, 30, ['fixed']],
];

for (const [before, after, later, counted] of ROWS) {
  const shares = Object.keys(SELECTIONS).map((selection) => {
    const options = { selection, before, after, later, counted, runs, threshold };
    return `${selection} ${(100 * shareReported(outcomeOf, options)).toFixed(1)}%`;
  });
  console.log(
    `${100 * before}% to ${100 * after}%, ever ${counted.join(' or ')} within ${Number(later)} sessions: ${shares.join(', ')}`,
  );
}
