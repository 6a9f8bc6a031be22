import { uniq } from 'es-toolkit';
import { hashOf } from '../ledger/identity.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { asCandidate } from '../judge/counts.ts';
import type { Coverage, Overview } from '../proposals/overview.ts';
import { isFailure } from '../record/occurrence.ts';
import { recurringIn } from '../record/recurring.ts';
import { accountOf, type Item } from './account.ts';
import { upkeepNeeds } from './dashboard.ts';

/** What the view across an owner's repositories needs of one. Each reconcile stores it. */
export type Summary = {
  sessions: number;
  coverage: Coverage;
  pullRequest: number | null;
  /** How many things need a person and are no weakness, such as faulty settings. */
  upkeep: number;
  weaknesses: (Omit<Item, 'weakness'> & { signKeys: string[] })[];
};

export function summaryOf(facts: Overview, coverage: Coverage): Summary {
  // As on the dashboard: under faulty settings, no state can be trusted.
  const account = facts.harness.settingsFault ? [] : accountOf(facts);
  return {
    sessions: facts.audience.sessionCount,
    coverage,
    pullRequest: facts.proposals.find(({ state }) => state === 'open')?.number ?? null,
    upkeep: upkeepNeeds(facts).length,
    weaknesses: account.map(({ weakness, ...item }) => ({
      ...item,
      signKeys: weakness ? signKeysOf(weakness) : [],
    })),
  };
}

/**
 * Its signs, less what only makes sense in one repository. A model words the same sign differently
 * each time, so this adds one of the program and the error line that most of its failures have.
 */
function signKeysOf({ signs, occurrences }: Weakness): string[] {
  const counted = recurringIn(occurrences.filter(isFailure))
    .filter((it) => 2 * it.occurrences.length > occurrences.length)
    .flatMap((it) => asCandidate(it).signs)
    .map((it) => ({ ...it, command: it.command?.split('*')[0] }));
  const keys = [...signs, ...counted].map(({ command, output, among }) =>
    [among, command, output].map((it) =>
      (it ?? '')
        .toLowerCase()
        .replace(/[\s*]+/g, ' ')
        .trim(),
    ),
  );
  return uniq(keys.map((it) => hashOf(it.join('\n'))));
}
