import { uniq, uniqBy } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { exposureOf } from '../effect/exposure.ts';
import { isFull, rulesSizes } from '../harness/budget.ts';
import { editedFiles, wordingOf } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { hashOfEdit, sharesKey } from '../ledger/identity.ts';
import type { Change, Weakness } from '../ledger/weakness.ts';

import {
  type Offer,
  compressionKey,
  isDeclined,
  isUnfinished,
  type Predecessor,
  type Proposal,
} from '../proposals/proposal.ts';
import { changeWithLine } from '../proposals/revise.ts';
import { hasReturned, isSilenced } from '../proposals/states.ts';
import { COMPRESSION, isWanted, lineFor, type Wishes } from '../proposals/wishes.ts';
import { describePullRequest } from '../report/pull-request.ts';
import { citationsIn, sourceName } from '../report/stories.ts';
import { describeAgent, describeCompression } from '../report/upkeep.ts';
import type { RepositoryFacts } from './facts.ts';
import { removalsIn } from './removals.ts';
import { endsOfTrials } from './trials.ts';

/** What may be proposed, best first: what was asked for, undoing harm, making room, remedies, and then tidying up. */
export function offersIn(facts: RepositoryFacts): Offer[] {
  const { proposals, harness, compression, wishes, tasks, audience } = facts;
  const isNew = (offer: Offer): boolean =>
    !proposals.some(
      (old) =>
        old.state !== 'refused' &&
        !old.withdrawal &&
        (isSameEdit(old, offer) || (isDeclined(old) && sharesKey(old, offer))),
    );
  const removals = removalsIn(facts).filter(isNew);
  const shorter = compression && {
    ...describeCompression(compression, harness),
    isWanted: wishes.wanted.includes(COMPRESSION),
  };
  const all = [
    ...removals.filter(({ isUrgent }) => isUrgent),
    ...(shorter && (shorter.isWanted || isNew(shorter)) ? [shorter] : []),
    ...uniqBy(tasks, ({ id }) => id)
      .filter(({ id }) => isWanted(id, wishes.wanted) && !lineFor(id, wishes))
      .map((it) => describeAgent(it, audience)),
    ...endsOfTrials(facts).filter(isNew),
    ...remediesIn(facts),

    ...removals.filter(({ isUrgent }) => !isUrgent),
  ].filter(
    (it) =>
      harness.settings.changes.includes(it.change.edit.kind) &&
      editedFiles(it.change.edit, harness) &&
      !isSilenced(it, facts) &&
      !proposals.some((old) => isUnfinished(old) && sharesKey(old, it)),
  );
  // A rule of GitHub's that refuses one change may let the next one through.
  const refusedAt = (offer: Offer): number =>
    Date.parse(
      proposals.findLast((it) => it.state === 'refused' && sharesKey(it, offer))?.at ?? '',
    ) || 0;
  return all.sort(
    (a, b) => Number(!a.isWanted) - Number(!b.isWanted) || refusedAt(a) - refusedAt(b),
  );
}

/** The file whose rules section is full, unless people have a compression of it or have declined one. */
export function fileToCompress(
  weaknesses: Weakness[],
  proposals: Proposal[],
  harness: Harness,
  wishes: Wishes,
): string | undefined {
  if (!harness.settings.changes.includes('compress')) return undefined;
  if (wishes.wanted.includes(COMPRESSION))
    return rulesSizes(harness).sort((a, b) => b.tokens - a.tokens)[0]?.path;
  const full = [
    ...weaknesses
      .filter(
        (it) =>
          !isSilenced(it, { weaknesses, proposals, harness, wishes }) &&
          !proposals.some((old) => !old.withdrawal && sharesKey(old, it)),
      )
      .flatMap((it) => (it.state === 'no room' ? it.path : [])),
    ...rulesSizes(harness)
      .filter((size) => isFull(size, harness.settings))
      .map(({ path }) => path),
  ];
  // It would apply again only if its lines are back.
  const isReverted = ({ merge, change }: Proposal): boolean =>
    Boolean(merge && editedFiles(change.edit, harness));
  const isAnswered = (path: string): boolean =>
    proposals.some(
      (it) =>
        it.keys.includes(compressionKey(path)) &&
        (isUnfinished(it) || isDeclined(it) || isReverted(it)),
    );
  return full.find((it) => !isAnswered(it));
}

export function remedyFor(
  weakness: Weakness,
  { diff: _diff, ...change }: Offer['change'] & Partial<Change>,
  { audience }: RepositoryFacts,
  follows?: Predecessor,
): Offer {
  const { identity, keys, occurrences } = weakness;
  // A path that has moved has no sessions, and so no effect to measure.
  const hasEvidence = occurrences.length > 0;
  return {
    ...describePullRequest(weakness, change, audience, follows),
    weakness: { ...identity, hashes: [...(identity.hashes ?? []), hashOfEdit(change.edit)] },
    keys,
    change,
    sources: hasEvidence ? uniq(occurrences.map(sourceName)).slice(0, 25) : [change.edit.path],
    exposure: hasEvidence
      ? exposureOf({ ...weakness, signs: identity.signs ?? [] }, change)
      : undefined,
    citations: citationsIn(weakness, audience),
    follows,
  };
}

function remediesIn(facts: RepositoryFacts): Offer[] {
  return facts.weaknesses.flatMap((weakness) => {
    const line = lineFor(weakness.id, facts.wishes);
    const change = line
      ? orInputError(() => changeWithLine(weakness, line, facts.harness))
      : weakness.change;
    if (!change || change instanceof InputError) return [];
    const all = facts.proposals.filter(
      (old) => old.state !== 'refused' && (sharesKey(old, weakness) || isSameEdit(old, { change })),
    );
    if (isWanted(weakness.id, facts.wishes.wanted))
      return { ...remedyFor(weakness, change, facts, predecessorIn(all)), isWanted: true };
    // Asking for it undid any earlier no.
    const askedAt = all.findLastIndex((old) => old.isWanted);
    const history = all.slice(Math.max(askedAt, 0));
    const isRuledOut = (old: Proposal): boolean => {
      if (old.withdrawal) return old === history.at(-1) && !hasReturned(old, facts);
      // The pull request that enforced the rule speaks for it now.
      if (old.merge?.observedId && old !== history.findLast((it) => it.merge)) return false;
      // Closing, reverting and deleting all mean no.
      if (!facts.standings.has(old.branch)) return true;
      const isStronger = change.edit.kind === 'hook' && !isSameEdit(old, { change });
      return (
        !isStronger || (old === history.findLast((it) => it.merge) && !hasReturned(old, facts))
      );
    };
    return history.some(isRuledOut)
      ? []
      : remedyFor(weakness, change, facts, predecessorIn(history));
  });
}

function predecessorIn(history: Proposal[]): Predecessor | undefined {
  const { number, merge, withdrawal } =
    history.findLast((it) => it.merge ?? it.withdrawal?.isFixed) ?? {};
  const at = merge?.at ?? withdrawal?.at;
  return number && at ? { number, at, wasMerged: Boolean(merge) } : undefined;
}

function isSameEdit(a: Pick<Offer, 'change'>, b: Pick<Offer, 'change'>): boolean {
  return wordingOf(a.change.edit) === wordingOf(b.change.edit);
}
