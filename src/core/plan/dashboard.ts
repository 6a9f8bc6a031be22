import { sortedJson } from '../base/json.ts';
import { shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { assembled, type Passed, toRepository } from '../door.ts';

import type { Weakness } from '../ledger/weakness.ts';
import { dashboardStateIn, stateOfProposal, withMarker } from '../proposals/markers.ts';
import {
  type Carried,
  type DashboardState,
  mergedState,
  NO_STATE,
  type Reading,
} from '../proposals/memory.ts';
import type { Proposal } from '../proposals/proposal.ts';
import { muteOn } from '../proposals/states.ts';
import { COMPRESSION } from '../proposals/wishes.ts';
import { ciEvidenceIn, reviewOf } from '../record/occurrence.ts';
import { accountOf, type Item, rowOf } from '../report/account.ts';
import { inGroup, LISTED } from '../report/account-text.ts';
import { dashboardText, upkeepNeeds } from '../report/dashboard.ts';
import type { Memory, RepositoryFacts } from './facts.ts';
import { type Order, wishesLeft } from './orders.ts';

const WEEK_MS = 7 * DAY_MS;

/** The dashboard issue. A deleted issue counts as closed. */
export type Dashboard = { number: number; isOpen: boolean; body: Passed<'repository'> };

/** The dashboard's new text, if it should be written. */
export function planDashboard(
  known: RepositoryFacts,
  dashboard?: Dashboard,
): Passed<'repository'> | undefined {
  const { proposals, harness, memory } = known;
  if (known.isEvidencePending && !harness.settingsFault && !memory) return undefined;
  const state =
    memory && mergedState(memory.state, dashboardStateIn(dashboard?.body) ?? memory.state);
  const facts = withCarried(known, state);
  const hasNews =
    proposals.some(({ number }) => number) ||
    upkeepNeeds(facts).length + inGroup(accountOf(facts), 'person').length > 0 ||
    Boolean(facts.trials?.length) ||
    (state && state.wishes.muted.length + state.wishes.wanted.length > 0) ||
    memory?.wasCostly;
  if (!dashboard && !hasNews) return undefined;
  // A closed dashboard is left alone, but for the marker, which has no other place.
  const text =
    dashboard?.isOpen === false ? dashboard.body : toRepository(dashboardText(facts), harness);
  const body = state ? withMarker(text, state) : text;
  return body === dashboard?.body ? undefined : assembled(body, text);
}

/** For display: with what other runs have seen of the evidence that this one lacks. */
export function withCarried(facts: RepositoryFacts, state = facts.memory?.state): RepositoryFacts {
  if (!state) return facts;
  const { memory, harness, wishes } = facts;
  const newest = Math.max(...state.weaknesses.map(({ at }) => (at ? Date.parse(at) : 0)));
  const carried = state.weaknesses.flatMap(({ id, title = '', at = '', row }) => {
    if (!row || newest - Date.parse(at) > harness.settings.window.days * DAY_MS) return [];
    const own = facts.weaknesses.find((it) => it.id === id);
    // A path that has moved has no sources, and any run that is not brief can tell.
    const hasMore = row.sources > (own?.sources ?? (memory?.isBrief ? -1 : 0));
    return hasMore ? { id, title, row } : [];
  });
  const reading = memory?.isBrief ? state.reading : undefined;
  return {
    ...facts,
    // The highest count comes last, and so is the one that is shown.
    carried: carried.sort((a, b) => a.row.sources - b.row.sources),
    wishes: { ...wishes, muted: state.wishes.muted },
    audience: { ...facts.audience, ...reading?.counts },
    unreadReviews: reading ? reading.unreadReviews : facts.unreadReviews,
    modelTokens: memory?.hasModel ? (facts.modelTokens ?? 0) : undefined,
  };
}

/** What a round knows once its plan has been applied. */
export function stateAfter(facts: RepositoryFacts, memory: Memory, order?: Order): DashboardState {
  const { state, isBrief } = memory;
  const at = facts.now.toISOString();
  const wishes = wishesLeft(facts);
  const id = order && subjectOf(order.command);
  const pushed = facts.proposals.findLast((it) => it.isPushed && !it.number);
  return mergedState(state, {
    ...NO_STATE,
    wishes,
    heard: { ...state.heard, ...(id && { [id]: Number(/\d+$/.exec(order.key)) }) },
    ...(pushed?.commits.at(-1) !== state.pushed?.commits.at(-1) && {
      pushed: pushed && { ...pushed, ...stateOfProposal(pushed), citations: [] },
      pushedAt: at,
    }),
    weaknesses: isBrief ? [] : newsOfWeaknesses(facts, state.weaknesses),
    pulls: facts.proposals.flatMap(({ number }) => number ?? []),
    reading: readingIn({ ...facts, wishes }, memory),
  });
}

/** The key of the wish that a command changes. */
function subjectOf(command: Order['command']): string | undefined {
  return command.name === 'compress' ? COMPRESSION : 'id' in command ? command.id : undefined;
}

/** `evidence` is a hash of what GitHub holds. The week's budget frees itself, so time counts too. */
export function basisOf(
  evidence: string,
  pulls: Pick<Proposal, 'number' | 'state' | 'at'>[],
  wanted: string[],
  now: Date,
): string {
  const states = pulls.flatMap(({ number, state, at }) =>
    number ? `${number} ${state} ${Number(now) - Date.parse(at) < WEEK_MS}` : [],
  );
  return shortHash([evidence, ...states.sort(), ...wanted.toSorted()].join(), 16);
}

function readingIn(facts: RepositoryFacts, memory: Memory): Reading | undefined {
  const { evidence, isBrief, hasGaps, state } = memory;
  const { proposals, wishes, now, unreadReviews, audience } = facts;
  if (!evidence || isBrief) return undefined;
  const { sessionCount, reviewCount, ciFailures } = audience;
  const isDone =
    !hasGaps &&
    !facts.wasModelAway &&
    !facts.harness.settingsFault &&
    // A brief round, too, tries to open the pull request for a pushed branch.
    proposals.every((it) => it.number ?? it.isPushed);
  const basis = isDone ? basisOf(evidence, proposals, wishes.wanted, now) : undefined;
  if (basis && basis === state.reading?.basis) return undefined;
  const counts = { sessionCount, reviewCount, ciFailures };
  return { at: now.toISOString(), basis, counts, unreadReviews };
}

/** A run that has less evidence than another leaves the other's row alone for a week. */
function newsOfWeaknesses(facts: RepositoryFacts, carried: Carried[]): Carried[] {
  const listed = accountOf(facts).filter(({ weakness }) => weakness?.state !== 'routine');
  return listed.slice(0, LISTED).flatMap((item) => {
    const { weakness } = item;
    if (!weakness) return [];
    const fresh = carriedOf(weakness, item, facts);
    const old = carried.find((it) => it.id === fresh.id && it.isLocal === fresh.isLocal);
    const isRecent = old?.at && Number(facts.now) - Date.parse(old.at) < WEEK_MS;
    const isSame = old?.row && sortedJson(old.row) === sortedJson(fresh.row);
    if (isRecent && (isSame || weakness.sources < (old.row?.sources ?? 0))) return [];
    return { ...fresh, at: facts.now.toISOString() };
  });
}

/** A marker holds no text that the dashboard does not show. */
function carriedOf(weakness: Weakness, { state, next }: Item, facts: RepositoryFacts): Carried {
  const { identity, by, occurrences } = weakness;
  const row = rowOf(weakness);
  const outlasted = state === 'came back' ? muteOn(weakness, facts)?.doneAt : undefined;
  const onGitHub = ciEvidenceIn(occurrences).length > 0 || occurrences.every(reviewOf);
  return {
    ...identity,
    by,
    isLocal: !onGitHub || undefined,
    row: { ...row, next: next === row.next ? next : '', outlasted },
  };
}
