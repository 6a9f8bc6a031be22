import { clip, shortHash } from '../base/text.ts';
import { DAY_MS } from '../base/time.ts';
import { assembled, type Passed, toRepository } from '../door.ts';
import { tell, wait, type Weakness, withoutRoutine } from '../ledger/weakness.ts';
import { dashboardStateIn, stateOfProposal, withMarker } from '../proposals/markers.ts';
import {
  type Carried,
  type DashboardState,
  mergedState,
  NO_STATE,
  type Reading,
} from '../proposals/memory.ts';
import type { Proposal } from '../proposals/proposal.ts';
import { COMPRESSION } from '../proposals/wishes.ts';
import { ciEvidenceIn, reviewOf } from '../record/occurrence.ts';
import { dashboardText, needsOfAPerson } from '../report/dashboard.ts';
import { prose } from '../report/quoting.ts';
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
    needsOfAPerson(facts).length > 0 ||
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
  const all = new Map(facts.weaknesses.map((it) => [it.id, it]));
  for (const { id, by, title = '', at = '', row } of state.weaknesses) {
    if (!row || newest - Date.parse(at) > harness.settings.window.days * DAY_MS) continue;
    const own = all.get(id);
    // A path that has moved has no sources, and any run that is not brief can tell.
    if (row.sources <= (own?.sources ?? (memory?.isBrief ? -1 : 0))) continue;
    const verdict = row.tell ? tell(row.tell) : wait('no fix', '');
    const [keys, identity] = [own?.keys ?? [id], { id, title }];
    all.set(id, {
      ...identity,
      ...row,
      ...verdict,
      by,
      keys,
      identity,
      signs: [],
      occurrences: [],
    });
  }
  const muted = [...state.wishes.muted, ...wishes.muted.filter((it) => it.isDismissed)];
  const reading = memory?.isBrief ? state.reading : undefined;
  return {
    ...facts,
    weaknesses: [...all.values()],
    wishes: { ...wishes, muted },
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
  const shown = needsOfAPerson(facts).join();
  const listed = withoutRoutine(facts.weaknesses).slice(0, 25);
  return listed.flatMap((weakness) => {
    const fresh = carriedOf(weakness, shown);
    const old = carried.find((it) => it.id === fresh.id && it.isLocal === fresh.isLocal);
    const isRecent = old?.at && Number(facts.now) - Date.parse(old.at) < WEEK_MS;
    const isSame = JSON.stringify(old?.row) === JSON.stringify(fresh.row);
    if (isRecent && (isSame || weakness.sources < (old.row?.sources ?? 0))) return [];
    return { ...fresh, at: facts.now.toISOString() };
  });
}

/** A marker holds no text that the dashboard does not show. */
function carriedOf(weakness: Weakness, shown: string): Carried {
  const { identity, by, occurrences, sources, lastSeen, sessionsSince } = weakness;
  const reason = weakness.verdict === 'tell' ? clip(weakness.reason, 500) : undefined;
  const onGitHub = ciEvidenceIn(occurrences).length > 0 || occurrences.every(reviewOf);
  return {
    ...identity,
    by,
    isLocal: !onGitHub || undefined,
    row: {
      sources,
      lastSeen,
      sessionsSince,
      tell: reason && shown.includes(prose(reason)) ? reason : undefined,
    },
  };
}
