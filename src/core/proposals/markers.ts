import { isDeepStrictEqual } from 'node:util';
// oxlint-disable-next-line no-restricted-imports -- these two only compute
import type {} from 'node:zlib';
// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { deflateRawSync } from 'node:zlib';
// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { inflateRawSync } from 'node:zlib';
import { mapValues, omit, partition, union, uniq, uniqBy } from 'es-toolkit';
import { z } from 'zod';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { type JsonRecord, sortedJson } from '../base/json.ts';
import { paragraphs } from '../base/layout.ts';
import { compareText } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import { assembled, fixed, type Passed, type Source, toRepository } from '../door.ts';
import { countsSchema, joinedCounts } from '../effect/outcome.ts';
import { CHANGE_KINDS } from '../harness/settings.ts';
import { importedDashboard, importedProposal } from '../ledger/importer.ts';
import { identitySchema } from '../ledger/weakness.ts';
import { NO_WISHES, type Proposal, type Wishes } from './proposal.ts';

// Several machines write the same markers, and GitHub has no conditional write.
// So a writer merges its state with what is there, and the order of the writers does not matter.

const CARRIED = 25;
/** What a weakness is until people decide about it. */
const VERDICTS = ['ready', 'for a person', 'waiting', 'covered', 'stopped', 'routine'] as const;

const count = z.int().nonnegative();
const time = z.iso.datetime();
const strings = z.array(z.string());
const proposalSchema = z.looseObject({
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
const dashboardSchema = z.object({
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
type ProposalState = Omit<Proposal, 'branch' | 'title' | 'body' | 'citations'>;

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
function mergedProposal(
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

// `harnessmith run` has no store. What it must remember is in a comment that GitHub does not show,
// at the end of each pull request's description and of the dashboard. Anyone may be able to read
// those, so a marker holds no text that the pull request may not show, and an occurrence only as its hash.
//
// People write in a description too. Its marker holds a hash of each line that Harnessmith wrote,
// so every other line is a person's, and outlives a new description.

const MARKER = /(?:\r?\n)*^<!-- harnessmith-state: ([\w+/=]+) -->\r?$/gm;
/** A fence or a table's rule, which anyone may write. */
const MARKUP = /^\s*(?:```|~~~|[|:-][\s|:-]*$)/;
const CI_WAITS =
  'CI waits, because GitHub Actions opened this pull request. To start it, select **Approve workflows to run** in the merge box. If that button is missing, close the pull request and reopen it at once.';
const LARGEST_STATE = 1024 * 1024;

export function withMarker(text: string, state: object): string {
  const packed = deflateRawSync(sortedJson(state)).toString('base64');
  return `${text.replace(MARKER, '')}\n\n<!-- harnessmith-state: ${packed} -->`;
}

/** Empty if there is no marker, or an edit by hand has damaged it. */
function stateIn(text: string): JsonRecord {
  const packed = Buffer.from([...text.matchAll(MARKER)].at(-1)?.[1] ?? '', 'base64');
  try {
    return { ...JSON.parse(inflateRawSync(packed, { maxOutputLength: LARGEST_STATE }).toString()) };
  } catch {
    return {};
  }
}

export function proposalStateIn(text: string): ProposalState | undefined {
  const { data } = proposalSchema.safeParse(omit(stateIn(text), ['lines']));
  return data && importedProposal(data as unknown as ProposalState);
}

export function dashboardStateIn(text = ''): DashboardState | undefined {
  const { data } = dashboardSchema.safeParse(stateIn(text));
  return data && importedDashboard(data as DashboardState);
}

export function stateOfProposal(proposal: Proposal): ProposalState {
  const described = proposal.described ?? shortHash(proposal.body);
  const state = omit(proposal, ['branch', 'title', 'body', 'citations']);
  return { ...state, described, number: undefined, refusal: undefined };
}

/** A pull request's description, as it is written to GitHub. It keeps people's notes in `current`. */
export function descriptionOf(
  proposal: Proposal,
  source: Source,
  current = fixed(''),
  written = '',
): Passed<'repository'> {
  const { body, needsApproval } = proposal;
  const isHeldBack = needsApproval && !body.includes(CI_WAITS);
  const text = toRepository(paragraphs(body, isHeldBack && CI_WAITS), source);
  const { above, below } = parted(current, `${written}\n${text}`);
  const { commits = [], done = [] } = proposalStateIn(current) ?? {};
  const joined = { commits: union(commits, proposal.commits), done: union(done, proposal.done) };
  const state = { ...stateOfProposal(proposal), ...joined, lines: hashesIn(text) };
  return assembled(withMarker(paragraphs(above, text, below), state), text, current);
}

/** A description with the same text, and a marker that merges this writer's changes to `base`. */
export function withProposalState(current: string, proposal: Proposal, base = ''): string {
  const own = proposalStateIn(withMarker('', stateOfProposal(proposal)));
  const theirs = proposalStateIn(current);
  const state = own && mergedProposal(own, theirs, proposalStateIn(base));
  if (!state || sortedJson(state) === sortedJson(theirs)) return current;
  return withMarker(current, { ...state, lines: stateIn(current).lines });
}

/** A description without people's notes. */
export function ownTextIn(description: string): string {
  return parted(description).own.trim() || description.replace(MARKER, '');
}

/** Our text, and people's notes above and below it. `written` is ours too, where the marker names no lines. */
function parted(description: string, written = ''): Record<'own' | 'above' | 'below', string> {
  const all = description.replace(MARKER, '').replaceAll('\r\n', '\n').split('\n\n');
  const { lines: hashes, described } = stateIn(description);
  const ours = Array.isArray(hashes) ? hashes : hashesIn(`${written}\n${passage(described, all)}`);
  const isOurs = (line: string): boolean => !line.trim() || ours.includes(hashesIn(line)[0]);
  const parts: Record<'own' | 'above' | 'below', string[]> = { own: [], above: [], below: [] };
  for (const lines of all.map((it) => it.split('\n'))) {
    const isNote = !lines.every(isOurs);
    const kept = lines.filter(isOurs);
    const note = lines.filter((it) => !isOurs(it) || MARKUP.test(it));
    if (isNote) parts[parts.own.length > 0 ? 'below' : 'above'].push(note.join('\n'));
    if (!isNote || kept.some((it) => it.trim() && !MARKUP.test(it)))
      parts.own.push(kept.join('\n'));
  }
  return mapValues(parts, (it) => it.join('\n\n'));
}

function hashesIn(text: string): string[] {
  return uniq(text.split('\n').map((line) => shortHash(line.trim(), 6)));
}

/** The run of paragraphs that has a given hash, among the first hundred. */
function passage(hash: unknown, all: string[]): string {
  for (let start = 0; start < all.length; start++)
    for (let end = Math.min(all.length, 100); end > start; end--) {
      const run = all.slice(start, end).join('\n\n');
      if (shortHash(run) === hash) return run;
    }
  return '';
}
