import { unique } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import { matcherOf, type Trial } from '../effect/trials.ts';
import { isGuardBehind } from '../harness/hook-edit.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { agentsWithFiles, GUARD_PATH, isHooked, RULES_PATH } from '../harness/wiring.ts';
import { type Candidate, removalCause } from '../proposals/proposal.ts';
import { describeTrial } from '../report/upkeep.ts';
import type { RepositoryFacts } from './facts.ts';

/** Proposes to enforce or to drop each observing rule of which enough is known. */
export function endsOfTrials(facts: RepositoryFacts): Candidate[] {
  return (facts.trials ?? []).flatMap((it) => endOf(it, facts) ?? []);
}

/** Enforcing and dropping share this cause, so that closing one pull request answers both. */
export function trialCause(rule: TestedRule): string {
  return `observe ${shortHash(matcherOf(rule), 16)}`;
}

function endOf(trial: Trial, { harness, proposals }: RepositoryFacts): Candidate | undefined {
  const { rule, verdict, formats } = trial;
  const cause = trialCause(rule);
  const first = proposals.findLast(({ merge }) => merge?.observedId === rule.id);
  const about = {
    weakness: first?.weakness ?? { id: shortHash(cause), title: `The rule "${rule.id}" observes` },
    sources: [RULES_PATH],
  };
  if (verdict === 'drop')
    return describeTrial(
      trial,
      { kind: 'remove', path: RULES_PATH, rule, list: 'observe' },
      { ...about, causes: first ? [cause, removalCause(first.branch)] : [cause] },
    );

  const agents = unique([...formats, ...agentsWithFiles(harness.tree)]).filter(isHooked);
  if (verdict === 'too early' || agents.length === 0) return undefined;
  return describeTrial(
    trial,
    { kind: 'hook', path: RULES_PATH, rule, agents: agents.sort() },
    // From this merge on, the effect on the rule's weakness is measured.
    { ...about, causes: [cause, ...(first?.causes ?? [])], exposure: first?.exposure },
    { bringsGuard: !harness.tree.has(GUARD_PATH), updatesGuard: isGuardBehind(harness) },
  );
}
