// How often a change is called "fixed", in a seeded simulation. Usage: node test/bench/effect.mjs [THRESHOLD]
import { outcomeOf } from '../../dist/core/effect/outcome.js';
import { BASE_RATES, SELECTIONS, shareReported } from '../support/effect-simulation.mjs';

const threshold = Number(process.argv[2] ?? 3);
const percent = (options) =>
  `${(100 * shareReported(outcomeOf, { runs: 20_000, threshold, ...options })).toFixed(1)}%`;

for (const selection of Object.keys(SELECTIONS)) {
  const shares = BASE_RATES.map(
    (rate) => `${percent({ selection, before: rate, after: rate, later: 500 })} at ${100 * rate}%`,
  );
  console.log(`A useless change, sessions ${selection}: ${shares.join(', ')}`);
}
console.log(
  `A drop from 50% to 5%, within 30 sessions: ${percent({ selection: 'together', before: 0.5, after: 0.05, later: 30 })}`,
);
for (const [before, after] of [
  [0.5, 0.05],
  [0.3, 0.1],
  [0.5, 0.25],
]) {
  const share = percent({
    selection: 'together',
    before,
    after,
    later: 500,
    counted: ['no better', 'worse'],
  });
  console.log(
    `A drop from ${100 * before}% to ${100 * after}% is called no better or worse: ${share}`,
  );
}
