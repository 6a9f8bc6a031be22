export type NonEmpty<T> = [T, ...T[]];

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, NonEmpty<T>> {
  const groups = new Map<K, NonEmpty<T>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Computes the value for each key once. An object's value is forgotten with that object. */
export function remembering<K extends object | string, V>(compute: (key: K) => V): (key: K) => V {
  const [byText, byObject] = [new Map<K, V>(), new WeakMap<K & object, V>()];
  return (key) => {
    const known = (typeof key === 'string' ? byText : byObject) as Map<K, V>;
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}

/** Code-point order, which unlike `localeCompare` is the same on every machine. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

/** The most frequent text. A tie goes to the shortest, so that order never decides. */
export function commonest(texts: string[]): string | undefined {
  const groups = [...groupBy(texts, (text) => text)].sort(
    ([a, ofA], [b, ofB]) => ofB.length - ofA.length || a.length - b.length || compareText(a, b),
  );
  return groups[0]?.[0];
}
