const KEPT_REPLAYS = 100;

/** At how many moments a model did something, without a line and with it. */
export type Counts = { moments: number; without: number; with: number };

export type ReplayResult = {
  model: string;
  /** The mistake's repeats. */
  mistake: Counts;
  /** At how many of those moments it did the right thing without the line, and not just something else. */
  unaided: number;
  /** The commands that were right, and were kept. */
  right: Counts;
};

/** A replay as it is stored. It holds counts, and nothing of a session. */
export type Replay = {
  /** The line's `hashOfEdit`. For a merged line it is its `removalKey`, with a result only if it is outgrown. */
  basis: string;
  /** Absent if it had no moment, or the model answered for none. */
  result?: ReplayResult;
};

/** As for an effect, a line works if at most a third of the mistake is left. One answer rejects none. */
export function outcomeOfReplay({ mistake }: ReplayResult): 'supports' | 'nothing' | 'rejects' {
  if (mistake.without === 0) return 'nothing';
  if (3 * mistake.with <= mistake.without) return 'supports';
  return mistake.with > 1 ? 'rejects' : 'nothing';
}

export function withReplay<T extends { replays?: Replay[] }>(ledger: T, replay: Replay): T {
  return { ...ledger, replays: [...(ledger.replays ?? []), replay].slice(-KEPT_REPLAYS) };
}
