import { listed, plural } from '../base/text.ts';
import type { HookEdit } from '../harness/hook-edit.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { GUARD_PATH } from '../harness/wiring.ts';
import type { Proof } from '../remedy/weakness.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { bullets } from './layout.ts';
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

export function hookNotes({ rule, agents }: HookEdit, proof: Proof): string {
  const names = listed(agents.map((agent) => AGENT_NAMES[agent]));
  return bullets([
    proof.sessions === 0
      ? '**Not replayed:** no sessions have been uploaded.'
      : `**Replayed on ${plural(proof.sessions, 'session')}:** ${replayed(rule, proof)}`,
    proof.bringsGuard &&
      `**Also adds the guard,** ${code(GUARD_PATH)}, and runs it from the hooks of ${names}. It needs Node, uses no network, and lets a call pass if it fails. Existing settings stay as they were.`,
    proof.updatesGuard &&
      `**Also updates the guard,** ${code(GUARD_PATH)}, to this release's, with which the rule was tested. It applies to all rules. The agents' settings stay as they were.`,
    proof.bringsGuard &&
      agents.includes('codex') &&
      '**After merging:** Codex asks each developer to approve new hooks. It does not ask again when the guard or its rules change.',
  ]);
}

function replayed(rule: TestedRule, { hits, passed }: Proof): string {
  if ('afterEdit' in rule)
    return `it would have run after ${plural(hits, 'edit')}. It stops nothing.`;
  if (!('require' in rule))
    return `it catches ${plural(hits, 'mistake')}, and wrongly stops 0 good calls.`;
  return `it would have spoken ${plural(hits, 'time')}, and let ${passed} through. It runs nothing itself, and refuses once for each change.`;
}
