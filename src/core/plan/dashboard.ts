import { dashboardText, needsOfAPerson } from '../report/dashboard.ts';
import type { RepositoryFacts } from './facts.ts';

/** The dashboard issue. A deleted issue counts as closed. */
export type Dashboard = { number: number; isOpen: boolean; body: string };

/** The dashboard's new text, if it should be written. */
export function planDashboard(facts: RepositoryFacts, dashboard?: Dashboard): string | undefined {
  if (dashboard?.isOpen === false) return undefined;
  if (facts.isEvidencePending && !facts.harness.settingsFault) return undefined;
  const hasNews = facts.proposals.some(({ number }) => number) || needsOfAPerson(facts).length > 0;
  if (!dashboard && !hasNews) return undefined;
  const body = dashboardText(facts);
  return body === dashboard?.body ? undefined : body;
}
