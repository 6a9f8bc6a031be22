import { isDeepStrictEqual } from 'node:util';
import { partition, union, uniq, uniqBy } from 'es-toolkit';
import { z } from 'zod';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { sortedJson } from '../base/json.ts';
import { compareText } from '../base/lists.ts';
import { countsSchema, joinedCounts } from '../effect/counts.ts';
import { CHANGE_KINDS } from '../harness/settings.ts';
import { signSchema } from '../signs.ts';
import type { Proposal } from './proposal.ts';
import { NO_WISHES, type Wishes } from './wishes.ts';

// Several machines write the same markers, and GitHub has no conditional write.
// So a writer merges its state with what is there, and the order of the writers does not matter.

const CARRIED = 25;
/** What a weakness is until people decide about it. */
const VERDICTS = ['ready', 'for a person', 'waiting', 'covered', 'stopped', 'routine'] as const;

const count = z.int().nonnegative();
const time = z.iso.datetime();
const strings = z.array(z.string());
const identitySchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  signs: z.array(signSchema).optional(),
  hashes: strings.optional(),
  causes: strings.optional(),
});
export const proposalSchema = z.looseObject({
  weakness: identitySchema.required({ title: true }),
  keys: strings.optional(),
  causes: strings.optional(),
  change: z.looseObject({ edit: z.looseObject({ kind: z.enum(CHANGE_KINDS), path: z.string() }) }),
  state: z.enum(['opening', 'refused', 'open', 'merged', 'closed']),
  at: time,
  sources: strings,
  commits: strings,
  done: strings,
  ...countsSchema.shape,
});
const day = z.string().regex(/^\d{4}-\d\d-\d\d/);
const rowSchema = z.object({
  sources: count,
  times: count.optional(),
  noun: z.enum(['change', 'session', 'pull request', 'source']).optional(),
  lastSeen: day.optional().catch(undefined),
  sessionsSince: count,
  state: z.enum(VERDICTS).default('waiting'),
  /** Its change, what a person should do, or why it waits. */
  next: z.string().default(''),
  /** The time of the `done` after which it has come back. */
  outlasted: time.optional(),
});
const carriedSchema = identitySchema.extend({
  by: z.enum(['count', 'fact', 'model']),
  /** Sessions show it, and not only what is on GitHub. */
  isLocal: z.boolean().optional(),
  row: rowSchema.optional(),
  at: time.optional(),
});
const readingSchema = z.object({
  at: time,
  /** A hash of all that would be news to the next round. Absent if work was left over. */
  basis: z.string().optional(),
  counts: z.object({ sessionCount: count, reviewCount: count, ciFailures: count }).partial(),
  unreadReviews: z.object({ comments: count, pulls: count }).optional(),
});
const muteSchema = identitySchema.extend({ doneAt: time.optional() });
export const dashboardSchema = z.object({
  wishes: z.looseObject({ muted: z.array(muteSchema), wanted: strings }),
  /** For each id in a command, the last comment that was carried out. GitHub's ids only grow. */
  heard: z.record(z.string(), count).optional(),
  weaknesses: z.array(carriedSchema).optional(),
  /** Its branch is there, and waits for someone who may open the pull request. */
  pushed: proposalSchema.extend({ branch: z.string().startsWith(BRANCH_PREFIX) }).optional(),
  /** When that last changed. */
  pushedAt: time.optional(),
  /** The pull requests whose authors had write access when a run saw them. */
  pulls: z.array(count).optional(),
  /** No pull request of ours has a lower number. */
  pullsFrom: count.optional(),
  /** What the Action read when it last read everything. */
  reading: readingSchema.optional(),
});

/** What is shown of a weakness. */
export type Row = z.infer<typeof rowSchema>;
/** A weakness as a run has listed it, for the runs that lack its evidence. */
export type Carried = z.infer<typeof carriedSchema>;
type Checked = { wishes: Wishes; weaknesses: Carried[]; pushed?: Proposal };
export type DashboardState = Checked & Omit<z.infer<typeof dashboardSchema>, keyof Checked>;
/** The rest of a proposal is in its pull request. */
export type ProposalState = Omit<Proposal, 'branch' | 'title' | 'body' | 'citations'>;

export const NO_STATE: DashboardState = { wishes: NO_WISHES, weaknesses: [] };

/** The last comment about a weakness, which may have given only the start of its id. */
export function lastHeard(id: string, { heard = {} }: DashboardState): number {
  return Math.max(0, ...Object.entries(heard).map(([it, at]) => (id.startsWith(it) ? at : 0)));
}

/** The same for any order and grouping of the states, and however often one is given. */
export function mergedState(...states: DashboardState[]): DashboardState {
  const [latest] = ranked(states, (it) => [it.pushedAt ?? '', it.pushed]);
  const heard = states.flatMap((it) => Object.entries(it.heard ?? {})).sort((a, b) => a[1] - b[1]);
  const all = states.flatMap((it) => it.weaknesses);
  const newest = ranked(all, (it) => [it.at ?? '', it.id, it]);
  return {
    wishes: mergedWishes(states),
    heard: Object.fromEntries(heard),
    pushed: latest?.pushed,
    pushedAt: latest?.pushedAt,
    weaknesses: partition(newest, (it) => Boolean(it.isLocal)).flatMap((some) =>
      uniqBy(some, ({ id }) => id).slice(0, CARRIED),
    ),
    pulls: uniq(states.flatMap((it) => it.pulls ?? [])).sort((a, b) => a - b),
    pullsFrom: states.flatMap((it) => it.pullsFrom ?? []).sort((a, b) => a - b)[0],
    reading: ranked(states, ({ reading }) => [reading?.at ?? '', reading])[0]?.reading,
  };
}

/** The later comment wins. After the same one, a mute does, and then a wish that has been met. */
function mergedWishes(states: DashboardState[]): Wishes {
  const ids = states.flatMap(({ wishes }) => wishes.muted.map((it) => it.id).concat(wishes.wanted));
  const winners = uniq(ids.sort()).flatMap((id) => {
    const all = states.map((state) => {
      const mute = state.wishes.muted.find((it) => it.id === id);
      const line = state.wishes.lines?.findLast((it) => it.id === id);
      const comment = String(lastHeard(id, state)).padStart(16, '0');
      const isMet = !state.wishes.wanted.includes(id);
      const rank = [comment, Boolean(mute), Boolean(mute?.hashes), isMet, mute, line];
      return { id, mute, line, isMet, rank };
    });
    return ranked(all, ({ rank }) => rank).slice(0, 1);
  });
  const lines = winners.flatMap(({ line }) => line ?? []);
  return {
    muted: winners.flatMap(({ mute }) => mute ?? []),
    wanted: winners.flatMap(({ id, isMet }) => (isMet ? [] : id)),
    lines: lines.length > 0 ? lines : undefined,
  };
}

/** The highest first. */
function ranked<T>(items: T[], rankOf: (item: T) => unknown[]): T[] {
  return items.toSorted((a, b) => compareText(sortedJson(rankOf(b)), sortedJson(rankOf(a))));
}

/** Both writers' changes to what they read as `base`. Where both changed one value, `own` is the later. */
export function mergedProposal(
  own: ProposalState,
  theirs?: ProposalState,
  base?: ProposalState,
): ProposalState {
  if (!theirs || isDeepStrictEqual(base, theirs)) return own;
  const names = Object.keys({ ...base, ...theirs }) as (keyof ProposalState)[];
  const untouched = names.filter((name) => isDeepStrictEqual(own[name], base?.[name]));
  const merged = { ...own, ...Object.fromEntries(untouched.map((it) => [it, theirs[it]])) };
  return {
    ...merged,
    commits: union(theirs.commits, own.commits),
    done: union(theirs.done, own.done),
    keys: union(theirs.keys, own.keys),
    ...(merged.periods && joinedCounts(own, theirs)),
  };
}
