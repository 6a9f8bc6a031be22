/** Union-find over names. A set's leader is its lowest name, whatever the order of joins. */
export class DisjointSets {
  readonly #parents = new Map<string, string>();

  leaderOf(name: string): string {
    let leader = name;
    for (let parent; (parent = this.#parents.get(leader)) !== undefined;) leader = parent;
    if (leader !== name) this.#parents.set(name, leader);
    return leader;
  }

  join(a: string, b: string): void {
    const [low, high] = [this.leaderOf(a), this.leaderOf(b)].sort() as [string, string];
    if (low !== high) this.#parents.set(high, low);
  }
}
