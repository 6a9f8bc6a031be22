export const BASE_RATES = [0.05, 0.1, 0.2, 0.3, 0.5];
const WINDOW = 20;

/** The two ways in which a weakness reaches the threshold. Each returns its tally at that moment. */
export const SELECTIONS = {
  // Sessions arrive one by one, and it is proposed at once.
  arriving(draw, threshold) {
    let window = [];
    while (sum(window) < threshold) window = [...window, draw()].slice(-WINDOW);
    return { hits: sum(window), of: window.length };
  },
  // Twenty are uploaded together, and only a weakness that stands out among them is proposed.
  together(draw, threshold) {
    let hits = 0;
    while (hits < threshold) hits = sum(Array.from({ length: WINDOW }, draw));
    return { hits, of: WINDOW };
  },
};

/** The share of runs that report a `counted` outcome. The App looks after every session, and reports once. */
export function shareReported(
  outcomeOf,
  { selection, before, after, later, runs, threshold = 3, counted = ['fixed'] },
) {
  const random = seeded(20261225);
  let count = 0;
  for (let run = 0; run < runs; run++) {
    const baseline = SELECTIONS[selection](() => Number(random() < before), threshold);
    let outcome = 'too early';
    for (let hits = 0, of = 1; of <= later && outcome === 'too early'; of++) {
      hits += Number(random() < after);
      outcome = outcomeOf(baseline, { hits, of }, threshold);
    }
    count += Number(counted.includes(outcome));
  }
  return count / runs;
}

function sum(numbers) {
  return numbers.reduce((total, it) => total + it, 0);
}

/** A 32-bit xorshift generator. */
function seeded(state) {
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}
