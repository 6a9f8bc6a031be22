import { bullets, table } from '../base/layout.ts';
import { listed, plural } from '../base/text.ts';
import type { Trial } from '../effect/trials.ts';
import type { HookEdit } from '../harness/hook-edit.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { GUARD_PATH } from '../harness/wiring.ts';
import type { Proof } from '../ledger/weakness.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { code } from './quoting.ts';

/** The rule as a reviewer reads it: a field to a line, without its id and examples. */
export function ruleAsDiff(old?: TestedRule, rule?: TestedRule): string {
  const linesOf = ({ id: _id, examples: _examples, ...fields }: TestedRule): string[] =>
    Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `"${name}": ${JSON.stringify(value)}`);
  const [before, after] = [old ? linesOf(old) : [], rule ? linesOf(rule) : []];
  const removed = before.filter((line) => !after.includes(line)).map((line) => `-${line}`);
  return [...removed, ...after.map((line) => `${before.includes(line) ? ' ' : '+'}${line}`)].join(
    '\n',
  );
}

/** How many sessions the description counts, and whether the hook enforces a written rule. */
type Basis = { sessionCount: number; isWritten: boolean };

export type GuardChange = Pick<Proof, 'bringsGuard' | 'updatesGuard'>;

export function hookNotes(edit: HookEdit, proof: Proof, basis?: Basis): string {
  return bullets([
    proof.sessions === 0
      ? '**Not tried:** no sessions have been uploaded.'
      : `**Tried on ${triedOn(proof, basis)}:** ${outcomeOf(edit.rule, proof)}`,
    edit.list &&
      '**It only observes for now,** and stops nothing. I will count what it would have done in later sessions, and then propose to enforce it or to drop it.',
    ...guardNotes(edit, proof),
  ]);
}

export function guardNotes(
  { agents }: HookEdit,
  proof: GuardChange,
): (string | false | undefined)[] {
  const names = listed(agents.map((agent) => AGENT_NAMES[agent]));
  return [
    proof.bringsGuard &&
      `**Also adds the guard,** ${code(GUARD_PATH)}, and runs it from the hooks of ${names}. It needs Node, uses no network, and lets a call pass if it fails. Existing settings stay as they were.`,
    proof.updatesGuard &&
      `**Also updates the guard,** ${code(GUARD_PATH)}, to this release's, with which the rule was tested. It applies to all rules. The agents' settings stay as they were.`,
    proof.bringsGuard &&
      agents.includes('codex') &&
      '**After merging:** Codex asks each developer to approve new hooks. It does not ask again when the guard or its rules change.',
  ];
}

/** A backtest takes only the newest sessions that had the written rule. */
function triedOn({ sessions }: Proof, basis?: Basis): string {
  const count = plural(sessions, 'session');
  if (!basis || sessions >= basis.sessionCount) return `the ${count} read`;
  return `${sessions} of the ${basis.sessionCount} sessions read, the newest${basis.isWritten ? ' that had the written rule' : ''}`;
}

function outcomeOf(rule: TestedRule, { hits, passed, needless = 0 }: Proof): string {
  if ('afterEdit' in rule)
    return `it would have run after ${plural(hits, 'edit')}. It stops nothing.`;
  if (!('require' in rule))
    return `it catches ${plural(hits - needless, 'mistake')}, and stops ${needless > 0 ? `${plural(needless, 'call')} needlessly` : 'no good call'}.`;
  return `it would have spoken at ${hits} of the ${plural(hits + passed, 'time')} that the agent came to ${rule.before === 'stop' ? 'the end of its turn' : code(rule.before)} after an edit, ${needless > 0 ? `${needless} of them` : 'never'} needlessly. It runs nothing itself, and refuses once for each change.`;
}

export function trialTable(trials: Trial[] = []): string {
  return table(
    ['Rule', 'Sessions since', 'Would have acted', 'Needlessly', 'Verdict'],
    trials.map(({ rule, sessions, hits, sessionsHit, needless, verdict }) => [
      code(rule.id),
      String(sessions),
      `${plural(hits, 'time')}, in ${plural(sessionsHit, 'session')}`,
      String(needless),
      verdict,
    ]),
  );
}
