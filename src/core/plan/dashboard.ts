import { withoutRoutine } from '../ledger/weakness.ts';
import { stateOfDashboard, withMarker } from '../proposals/markers.ts';
import { dashboardText, needsOfAPerson } from '../report/dashboard.ts';
import type { RepositoryFacts } from './facts.ts';
import { wishesLeft } from './orders.ts';

/** The dashboard issue. A deleted issue counts as closed. */
export type Dashboard = { number: number; isOpen: boolean; body: string };

/** The dashboard's new text, if it should be written. */
export function planDashboard(facts: RepositoryFacts, dashboard?: Dashboard): string | undefined {
  const { proposals, harness, isStateless } = facts;
  const wishes = wishesLeft(facts);
  if (facts.isEvidencePending && !harness.settingsFault && !isStateless) return undefined;
  const hasWishes = wishes.muted.length + wishes.wanted.length > 0;
  const hasNews =
    proposals.some(({ number }) => number) ||
    needsOfAPerson(facts).length > 0 ||
    Boolean(facts.trials?.length) ||
    (isStateless && hasWishes);
  if (!dashboard && !hasNews) return undefined;
  // A closed dashboard is left alone, but for the marker, which has no other place.
  const text = dashboard?.isOpen === false ? dashboard.body : dashboardText(facts);
  const pushed = proposals.findLast((it) => it.isPushed && !it.number);
  const body = isStateless
    ? withMarker(
        text,
        stateOfDashboard(wishes, withoutRoutine(facts.weaknesses), dashboard?.body, pushed),
      )
    : text;
  return body === dashboard?.body ? undefined : body;
}
