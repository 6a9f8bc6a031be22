export const BASE_RATES = [0.05, 0.1, 0.2, 0.3, 0.5];

/** The two ways in which a weakness reaches the threshold. Each returns its tally at that moment. */
export const SELECTIONS = {
  // Sessions arrive one by one, and it is proposed at once.
  arriving(draw, threshold, size) {
    let window = [];
    while (sum(window) < threshold) window = [...window, draw()].slice(-size);
    return { hits: sum(window), of: window.length };
  },
  // They are uploaded together, and only a weakness that stands out among them is proposed.
  together(draw, threshold, size) {
    let hits = 0;
    while (hits < threshold) hits = sum(Array.from({ length: size }, draw));
    return { hits, of: size };
  },
};

/** For each run, its verdicts in order, each with the session that first gave it. The App looks after every session. */
export function verdictsIn(
  outcomeOf,
  { selection, size = 20, before, after, later, runs, threshold = 3 },
) {
  const random = seeded(20261225);
  const known = new Map();
  return Array.from({ length: runs }, () => {
    const baseline = SELECTIONS[selection](() => Number(random() < before), threshold, size);
    const verdicts = new Map();
    for (let hits = 0, of = 1; of <= later; of++) {
      hits += Number(random() < after);
      const key =
        ((baseline.hits * (size + 1) + baseline.of) * (later + 1) + hits) * (later + 1) + of;
      if (!known.has(key)) known.set(key, outcomeOf(baseline, { hits, of }));
      const outcome = known.get(key);
      if (outcome !== 'too early' && !verdicts.has(outcome)) verdicts.set(outcome, of);
    }
    return verdicts;
  });
}

/** The share of runs that ever show a `counted` verdict. */
export function shareReported(outcomeOf, { counted = ['fixed'], ...options }) {
  const runs = verdictsIn(outcomeOf, options);
  return runs.filter((verdicts) => counted.some((it) => verdicts.has(it))).length / runs.length;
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
