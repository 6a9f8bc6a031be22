import { pick } from 'es-toolkit';
import { sortedJson } from '../base/json.ts';
import { shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { assembled, type Passed, toRepository } from '../door.ts';
import { muteOn } from '../proposals/decisions.ts';
import type { Memory, RepositoryFacts } from '../proposals/facts.ts';
import { type Carried, type DashboardState, dashboardStateIn } from '../proposals/markers.ts';
import { mergedState, NO_STATE, stateOfProposal, withMarker } from '../proposals/markers.ts';
import type { Proposal } from '../proposals/proposal.ts';
import { ciEvidenceIn, reviewOf } from '../record/occurrence.ts';
import { accountOf, inGroup, LISTED, rowOf } from '../report/account.ts';
import { dashboardText, upkeepNeeds } from '../report/dashboard.ts';
import { type Order, subjectOf, wishesLeft } from './orders.ts';

const WEEK_MS = 7 * DAY_MS;

type Body = Passed<'repository'>;

/** The dashboard issue. A deleted issue counts as closed. */
export type Dashboard = { number: number; isOpen: boolean; body: Body };

/** The dashboard's new text, if it should be written. */
export function planDashboard(known: RepositoryFacts, dashboard?: Dashboard): Body | undefined {
  const { proposals, harness, memory } = known;
  if (known.isEvidencePending && !harness.settingsFault && !memory) return undefined;
  const state = memory && mergedState(memory.state, dashboardStateIn(dashboard?.body) ?? NO_STATE);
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

function readingIn(facts: RepositoryFacts, memory: Memory): DashboardState['reading'] {
  const { evidence, isBrief, hasGaps, state } = memory;
  const { proposals, wishes, now, unreadReviews, audience } = facts;
  if (!evidence || isBrief) return undefined;
  const isDone =
    !hasGaps &&
    !facts.wasModelAway &&
    !facts.harness.settingsFault &&
    // A brief round, too, tries to open the pull request for a pushed branch.
    proposals.every((it) => it.number ?? it.isPushed);
  const basis = isDone ? basisOf(evidence, proposals, wishes.wanted, now) : undefined;
  if (basis && basis === state.reading?.basis) return undefined;
  const counts = pick(audience, ['sessionCount', 'reviewCount', 'ciFailures']);
  return { at: now.toISOString(), basis, counts, unreadReviews };
}

/** A run that has less evidence than another leaves the other's row alone for a week. */
function newsOfWeaknesses(facts: RepositoryFacts, carried: Carried[]): Carried[] {
  const listed = accountOf(facts).filter(({ weakness }) => weakness?.state !== 'routine');
  return listed.slice(0, LISTED).flatMap(({ weakness, state, next }) => {
    if (!weakness) return [];
    const { identity, by, occurrences } = weakness;
    const own = rowOf(weakness);
    const outlasted = state === 'came back' ? muteOn(weakness, facts)?.doneAt : undefined;
    // A marker holds no text that the dashboard does not show.
    const row = { ...own, next: next === own.next ? next : '', outlasted };
    const isLocal =
      !(ciEvidenceIn(occurrences).length > 0 || occurrences.every(reviewOf)) || undefined;
    const old = carried.find((it) => it.id === identity.id && it.isLocal === isLocal);
    const isRecent = old?.at && Number(facts.now) - Date.parse(old.at) < WEEK_MS;
    const isOld =
      old?.row && (sortedJson(old.row) === sortedJson(row) || row.sources < old.row.sources);
    return isRecent && isOld ? [] : { ...identity, by, isLocal, row, at: facts.now.toISOString() };
  });
}
