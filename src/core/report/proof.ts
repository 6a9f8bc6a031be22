import { compact } from 'es-toolkit';
import { sentences } from '../base/layout.ts';
import { listed, plural } from '../base/text.ts';
import type { HookEdit } from '../harness/hook-edit.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { GUARD_PATH } from '../harness/wiring.ts';
import { outcomeOfReplay, type ReplayResult } from '../ledger/replays.ts';
import type { Proof } from '../ledger/weakness.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { code } from './quoting.ts';

/** What a replay of a line has shown, and what it has not. */
export function replayInWords(result: ReplayResult): string {
  const { model, mistake, right } = result;
  const times = (count: number): string => ['never', 'once'][count] ?? `${count} times`;
  const counts =
    mistake.without + mistake.with === 0
      ? 'the mistake did not come back even without this line'
      : `the mistake came back ${times(mistake.without)} without this line, and ${times(mistake.with)} with it`;
  return sentences(
    `Replayed at ${plural(mistake.moments, 'real moment')}:`,
    `${counts}${outcomeOfReplay(result) === 'nothing' ? ', so the replay shows nothing' : ''}.`,
    right.without > 0 &&
      `At ${plural(right.moments, 'moment')} where the same command was right, it was kept ${times(right.without)} without the line and ${times(right.with)} with it${right.with < right.without ? ', so **the line may be too broad**' : ''}.`,
    `The model was ${code(model)}, and nothing was run.`,
  );
}

/** Of the sessions that were `read`, a backtest takes only the newest that had the written rule. */
export function hookNotes(edit: HookEdit, proof: Proof, read = 0, saidAt?: string): string[] {
  const triedOn =
    proof.sessions >= read
      ? `the ${plural(proof.sessions, 'session')} read`
      : `${proof.sessions} of the ${read} sessions read, the newest${saidAt ? ' that had the written rule' : ''}`;
  return compact([
    proof.sessions === 0
      ? '**Not tried:** no sessions have been uploaded.'
      : `**Tried on ${triedOn}:** ${backtestInWords(edit.rule, proof)}`,
    edit.list &&
      '**It only observes for now,** and stops nothing. I will count what it would have done in later sessions, and then propose to enforce it or to drop it.',
    ...guardNotes(edit, proof),
  ]);
}

export function guardNotes({ agents }: HookEdit, proof: Partial<Proof>): string[] {
  const names = listed(agents.map((agent) => AGENT_NAMES[agent]));
  return compact([
    proof.bringsGuard &&
      `**Also adds the guard,** ${code(GUARD_PATH)}, and runs it from the hooks of ${names}. It needs Node, uses no network, and lets a call pass if it fails. Existing settings stay as they were.`,
    proof.updatesGuard &&
      `**Also updates the guard,** ${code(GUARD_PATH)}, to this release's, with which the rule was tested. It applies to all rules. The agents' settings stay as they were.`,
    proof.bringsGuard &&
      agents.includes('codex') &&
      '**After merging:** Codex asks each developer to approve new hooks. It does not ask again when the guard or its rules change.',
  ]);
}

function backtestInWords(rule: TestedRule, { hits, passed, needless = 0 }: Proof): string {
  if ('afterEdit' in rule)
    return `it would have run after ${plural(hits, 'edit')}. It stops nothing.`;
  if (!('require' in rule))
    return `it catches ${plural(hits - needless, 'mistake')}, and stops ${needless > 0 ? `${plural(needless, 'call')} needlessly` : 'no good call'}.`;
  return `it would have spoken at ${hits} of the ${plural(hits + passed, 'time')} that the agent came to ${rule.before === 'stop' ? 'the end of its turn' : code(rule.before)} after an edit, ${needless > 0 ? `${needless} of them` : 'never'} needlessly. It runs nothing itself, and refuses once for each change.`;
}
