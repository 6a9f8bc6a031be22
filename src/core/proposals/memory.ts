// oxlint-disable-next-line no-restricted-imports -- it only computes
import { isDeepStrictEqual } from 'node:util';
import { uniq, uniqBy } from 'es-toolkit';
import { sortedJson } from '../base/json.ts';
import { compareText, groupBy } from '../base/lists.ts';
import { joinedCounts } from '../effect/counts.ts';
import type { Entry } from '../ledger/entry.ts';
import type { Identity } from '../ledger/identity.ts';
import type { Row } from './overview.ts';
import type { Proposal } from './proposal.ts';
import { NO_WISHES, type Wishes } from './wishes.ts';

// Several machines write the same markers, and GitHub has no conditional write.
// So a writer merges its state with what is there, and the order of the writers does not matter.

const CARRIED = 25;

/** The rest of a proposal is in its pull request. */
export type ProposalState = Omit<Proposal, 'branch' | 'title' | 'body' | 'citations'>;

/** A weakness as a run has listed it, for the runs that lack its evidence. */
export type Carried = Identity &
  Pick<Entry, 'by'> & {
    at?: string;
    /** Sessions show it, and not only what is on GitHub. */
    isLocal?: boolean;
    row?: Row;
  };

/** What the Action read when it last read everything. */
export type Reading = {
  at: string;
  /** A hash of all that would be news to the next round. Absent if work was left over. */
  basis?: string;
  counts: { sessionCount: number; reviewCount?: number; ciFailures?: number };
  unreadReviews?: { comments: number; pulls: number };
};

export type DashboardState = {
  wishes: Wishes;
  /** For each id in a command, the last comment that was carried out. GitHub's ids only grow. */
  heard?: Record<string, number>;
  /** Its branch is there, and waits for someone who may open the pull request. */
  pushed?: Proposal;
  /** When that last changed. */
  pushedAt?: string;
  weaknesses: Carried[];
  /** The pull requests whose authors had write access when a run saw them. */
  pulls?: number[];
  /** No pull request of ours has a lower number. */
  pullsFrom?: number;
  reading?: Reading;
};

export const NO_STATE: DashboardState = { wishes: NO_WISHES, weaknesses: [] };

/** The last comment about a weakness, which may have given only the start of its id. */
export function lastHeard(id: string, { heard = {} }: DashboardState): number {
  return Math.max(0, ...Object.entries(heard).map(([it, at]) => (id.startsWith(it) ? at : 0)));
}

/** The same for any order and grouping of the states, and however often one is given. */
export function mergedState(...states: DashboardState[]): DashboardState {
  const { pushed, pushedAt } = greatest(states, (it) => [it.pushedAt ?? '', it.pushed]) ?? {};
  const heard = states.flatMap((it) => Object.entries(it.heard ?? {})).sort((a, b) => a[1] - b[1]);
  const floors = states.flatMap((it) => it.pullsFrom ?? []);
  return {
    wishes: mergedWishes(states),
    heard: Object.fromEntries(heard),
    pushed,
    pushedAt,
    weaknesses: [true, false].flatMap((isLocal) =>
      newest(states.flatMap((it) => it.weaknesses).filter((it) => Boolean(it.isLocal) === isLocal)),
    ),
    pulls: uniq(states.flatMap((it) => it.pulls ?? [])).sort((a, b) => a - b),
    pullsFrom: floors.length > 0 ? Math.min(...floors) : undefined,
    reading: greatest(
      states.flatMap((it) => it.reading ?? []),
      (it) => [it.at, it],
    ),
  };
}

/** The later comment wins. After the same one, a mute does, and then a wish that has been met. */
function mergedWishes(states: DashboardState[]): Wishes {
  const ids = states.flatMap(({ wishes }) => [
    ...wishes.muted.map((it) => it.id),
    ...wishes.wanted,
  ]);
  const winners = uniq(ids.sort()).flatMap((id) => {
    const all = states.map((state) => ({
      id,
      comment: String(lastHeard(id, state)).padStart(16, '0'),
      mute: state.wishes.muted.find((it) => it.id === id),
      isMet: !state.wishes.wanted.includes(id),
      line: state.wishes.lines?.findLast((it) => it.id === id),
    }));
    return (
      greatest(all, ({ comment, mute, isMet, line }) => [
        comment,
        ...[mute, mute?.hashes, isMet].map(Boolean),
        mute,
        line,
      ]) ?? []
    );
  });
  const lines = winners.flatMap(({ line }) => line ?? []);
  return {
    muted: winners.flatMap(({ mute }) => mute ?? []),
    wanted: winners.flatMap(({ id, isMet }) => (isMet ? [] : id)),
    lines: lines.length > 0 ? lines : undefined,
  };
}

function newest(all: Carried[]): Carried[] {
  return uniqBy(
    ranked(all, (it) => [it.at ?? '', it.id, it]),
    ({ id }) => id,
  ).slice(0, CARRIED);
}

function ranked<T>(items: T[], rankOf: (item: T) => unknown[]): T[] {
  return [...groupBy(items, (it) => sortedJson(rankOf(it)))]
    .sort(([a], [b]) => compareText(b, a))
    .map(([, [first]]) => first);
}

function greatest<T>(items: T[], rankOf: (item: T) => unknown[]): T | undefined {
  return ranked(items, rankOf)[0];
}

/** Both writers' changes to what they read as `base`. Where both changed one value, `own` is the later. */
export function mergedProposal<T extends ProposalState>(
  base: ProposalState | undefined,
  own: T,
  theirs: ProposalState | undefined,
): T {
  if (!theirs || isDeepStrictEqual(base, theirs)) return own;
  const names = Object.keys({ ...base, ...theirs }) as (keyof ProposalState)[];
  const untouched = names.filter((name) => isDeepStrictEqual(own[name], base?.[name]));
  const merged: T = { ...own, ...Object.fromEntries(untouched.map((it) => [it, theirs[it]])) };
  return {
    ...merged,
    commits: uniq([...theirs.commits, ...own.commits]),
    done: uniq([...theirs.done, ...own.done]),
    keys: uniq([...theirs.keys, ...own.keys]),
    ...(merged.periods && joinedCounts(own, theirs)),
  };
}
