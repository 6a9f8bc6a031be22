import { uniq } from 'es-toolkit';
import { shortHash } from '../base/text.ts';
import type { Trial } from '../effect/trials.ts';
import { isGuardBehind } from '../harness/hook-edit.ts';
import { agentsWithFiles, GUARD_PATH, isHooked, RULES_PATH } from '../harness/wiring.ts';
import { trialKey } from '../ledger/identity.ts';
import { type Offer, removalKey } from '../proposals/proposal.ts';
import { describeTrial } from '../report/upkeep.ts';
import type { RepositoryFacts } from './facts.ts';

/** Proposes to enforce or to drop each observing rule of which enough is known. */
export function endsOfTrials(facts: RepositoryFacts): Offer[] {
  return (facts.trials ?? []).flatMap((it) => endOf(it, facts) ?? []);
}

function endOf(trial: Trial, { harness, proposals }: RepositoryFacts): Offer | undefined {
  const { rule, verdict, formats } = trial;
  const key = trialKey(rule);
  const first = proposals.findLast(({ merge }) => merge?.observedId === rule.id);
  const about = {
    weakness: first?.weakness ?? { id: shortHash(key), title: `The rule "${rule.id}" observes` },
    sources: [RULES_PATH],
  };
  if (verdict === 'drop')
    return describeTrial(
      trial,
      { kind: 'remove', path: RULES_PATH, rule, list: 'observe' },
      { ...about, keys: first ? [key, removalKey(first.branch)] : [key] },
    );

  const agents = uniq([...formats, ...agentsWithFiles(harness.tree)]).filter(isHooked);
  if (verdict === 'too early' || agents.length === 0) return undefined;
  return describeTrial(
    trial,
    { kind: 'hook', path: RULES_PATH, rule, agents: agents.sort() },
    // From this merge on, the effect on the rule's weakness is measured.
    { ...about, keys: [key, ...(first?.keys ?? [])], exposure: first?.exposure },
    { bringsGuard: !harness.tree.has(GUARD_PATH), updatesGuard: isGuardBehind(harness) },
  );
}
