import { maxBy, partition, sortBy, uniq, uniqBy } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { exposureOf } from '../effect/sources.ts';
import { isFull, rulesSizes } from '../harness/budget.ts';
import { editedFiles, wordingOf } from '../harness/files.ts';
import { hashOfEdit, sharesKey } from '../ledger/identity.ts';
import type { Change, Weakness } from '../ledger/weakness.ts';
import { hasReturned, isSilenced } from '../proposals/decisions.ts';
import type { Audience, Decided } from '../proposals/overview.ts';
import {
  compressionKey,
  isDeclined,
  isUnfinished,
  type Offer,
  type Proposal,
  type Worded,
} from '../proposals/proposal.ts';
import { changeWithLine } from '../proposals/revise.ts';
import { COMPRESSION, isWanted, lineFor } from '../proposals/wishes.ts';
import { citationOf, quotable, sourceName } from '../report/citations.ts';
import { describePullRequest } from '../report/pull-request.ts';
import { clearestOf } from '../report/stories.ts';
import type { RepositoryFacts } from './facts.ts';
import { agentOffer, compressionOffer, endsOfTrials, HARMFUL, removalsIn } from './upkeep.ts';

/** What may be proposed, best first: what was asked for, undoing harm, making room, remedies, and then tidying up. */
export function offersIn(facts: RepositoryFacts): Offer[] {
  const { proposals, harness, compression, wishes, tasks, audience } = facts;
  const held = proposals.filter((it) => it.state !== 'refused' && !it.withdrawal);
  const isNew = (it: Offer): boolean =>
    !held.some((old) => isSameEdit(old, it.change) || (isDeclined(old) && sharesKey(old, it)));
  const removals = removalsIn(facts).filter(isNew);
  const [urgent, tidying] = partition(removals, ({ change }) => change.headline === HARMFUL);
  const shorter = compression ? [compressionOffer(compression, facts)] : [];
  const agents = uniqBy(tasks, ({ id }) => id)
    .filter(({ id }) => isWanted(id, wishes.wanted) && !lineFor(id, wishes))
    .map((it) => agentOffer(it, audience.to));
  const allowed = [
    ...urgent,
    ...shorter.filter((it) => it.isWanted || isNew(it)),
    ...agents,
    ...endsOfTrials(facts).filter(isNew),
    ...facts.weaknesses.flatMap((it) => remedyIfDue(it, facts) ?? []),
    ...tidying,
  ].filter(
    (it) =>
      harness.settings.changes.includes(it.change.edit.kind) &&
      editedFiles(it.change.edit, harness) &&
      !isSilenced(it, facts) &&
      !proposals.some((old) => isUnfinished(old) && sharesKey(old, it)),
  );
  // A rule of GitHub's that refuses one change may let the next one through.
  const refusedAt = (offer: Offer): string =>
    proposals.findLast((it) => it.state === 'refused' && sharesKey(it, offer))?.at ?? '';
  return sortBy(allowed, [(it) => Number(!it.isWanted), refusedAt]);
}

/** The file whose rules section is full, unless people have a compression of it or have declined one. */
export function fileToCompress(facts: Omit<Decided, 'standings'>): string | undefined {
  const { weaknesses, proposals, harness, wishes } = facts;
  if (!harness.settings.changes.includes('compress')) return undefined;
  const sizes = rulesSizes(harness);
  if (wishes.wanted.includes(COMPRESSION)) return maxBy(sizes, ({ tokens }) => tokens)?.path;
  const isOpenQuestion = (it: Weakness): boolean =>
    !isSilenced(it, facts) && !proposals.some((old) => !old.withdrawal && sharesKey(old, it));
  const full = [
    ...weaknesses.flatMap((it) => (it.state === 'no room' && isOpenQuestion(it) ? it.path : [])),
    ...sizes.filter((size) => isFull(size, harness.settings)).map(({ path }) => path),
  ];
  // One that was merged applies again only if it has been reverted.
  const isUndone = (it: Proposal): unknown => it.merge && editedFiles(it.change.edit, harness);
  const answers = proposals.filter((it) => isUnfinished(it) || isDeclined(it) || isUndone(it));
  return full.find((path) => !answers.some(({ keys }) => keys.includes(compressionKey(path))));
}

export function remedyFor(
  weakness: Weakness,
  { diff: _diff, ...change }: Worded & Partial<Change>,
  audience: Audience,
  follows?: Offer['follows'],
): Offer {
  const { identity, keys, occurrences } = weakness;
  const { signs = [], hashes = [] } = identity;
  return {
    ...describePullRequest(weakness, change, audience, follows),
    weakness: { ...identity, hashes: [...hashes, hashOfEdit(change.edit)] },
    keys,
    change,
    // A path that has moved has no sessions, and so no effect to measure.
    sources: occurrences[0] ? uniq(occurrences.map(sourceName)).slice(0, 25) : [change.edit.path],
    exposure: occurrences[0] && exposureOf({ ...weakness, signs }, change.edit),
    citations: quotable(clearestOf(weakness, 25).map(citationOf), audience.to),
    follows,
  };
}

/** Nothing if a weakness has no change, or its earlier pull requests rule that out. */
function remedyIfDue(weakness: Weakness, facts: RepositoryFacts): Offer | undefined {
  const { wishes, harness, audience, proposals } = facts;
  const line = lineFor(weakness.id, wishes);
  const change = line
    ? orInputError(() => changeWithLine(weakness, line, harness))
    : weakness.change;
  if (!change || change instanceof InputError) return undefined;
  const all = proposals.filter(
    (old) => old.state !== 'refused' && (sharesKey(old, weakness) || isSameEdit(old, change)),
  );
  if (isWanted(weakness.id, wishes.wanted))
    return { ...remedyFor(weakness, change, audience, predecessorIn(all)), isWanted: true };
  // Asking for it undid any earlier no.
  const askedAt = all.findLastIndex((old) => old.isWanted);
  const history = all.slice(Math.max(askedAt, 0));
  const lastMerged = history.findLast((it) => it.merge);
  const rulesOut = (old: Proposal): boolean => {
    if (old.withdrawal) return old === history.at(-1) && !hasReturned(old, facts);
    // The pull request that enforced the rule speaks for it now.
    if (old.merge?.observedId && old !== lastMerged) return false;
    // Closing, reverting and deleting all mean no.
    if (!facts.standings.has(old.branch)) return true;
    const isStronger = change.edit.kind === 'hook' && !isSameEdit(old, change);
    return !isStronger || (old === lastMerged && !hasReturned(old, facts));
  };
  if (history.some(rulesOut)) return undefined;
  return remedyFor(weakness, change, audience, predecessorIn(history));
}

function predecessorIn(all: Proposal[]): Offer['follows'] {
  const { number, merge, withdrawal } =
    all.findLast((it) => it.merge ?? it.withdrawal?.isFixed) ?? {};
  const at = merge?.at ?? withdrawal?.at;
  return number && at ? { number, at, wasMerged: Boolean(merge) } : undefined;
}

export function isSameEdit({ change }: Proposal, { edit }: Worded): boolean {
  return wordingOf(change.edit) === wordingOf(edit);
}
