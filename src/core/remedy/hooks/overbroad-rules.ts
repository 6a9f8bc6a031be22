import { commandsIn } from '../../../guard/command.ts';
import { blocks } from '../../../guard/rules.ts';
import { without } from '../../base/lists.ts';
import { clip } from '../../base/text.ts';
import type { Harness } from '../../harness/harness.ts';
import { rulesIn } from '../../harness/hook-edit.ts';
import { failedExamples } from '../../harness/rule-examples.ts';
import type { Session } from '../../sessions/session.ts';
import { backtest } from './backtest.ts';
import { findingAt, type Lead } from './lead.ts';
import { narrowed } from './narrow.ts';

/** `block` rules that also match calls which work, where a flag tells those from the mistakes. */
export function overbroadRules(harness: Harness, sessions: Session[]): Lead[] {
  return rulesIn(harness).flatMap((old) => {
    const { hits } = 'block' in old ? backtest(old, sessions) : { hits: [] };
    const good = hits.filter(({ isMistake }) => !isMistake);
    // A person's rule may forbid what works, such as a forced push. Only our own were made from failures.
    const isAboutFailing =
      /-[\da-f]{4}$/.test(old.id) && old.examples && old.say?.startsWith('Run `');
    const rule = good.length > 0 && isAboutFailing && narrowed(old, hits);
    if (!rule || !('block' in rule && 'block' in old) || failedExamples(rule).length > 0) return [];

    const flags = without(rule.unless ?? [], old.unless ?? [])
      .map((flag) => `\`${flag}\``)
      .join(' or ');
    const title = `The rule "${old.id}" also matches calls that work`;
    const findings = good.map((hit) => {
      const line = hit.act.type === 'command' ? hit.act.command : '';
      const { program, args = [] } = commandsIn(line).find((it) => blocks(old, it)) ?? {};
      const quote = clip([program, ...args].join(' '), 300);
      // Without its call, the backtest does not take a call that worked for a mistake that was caught.
      return { ...findingAt(hit, `overbroad ${old.id}`, title, quote), callId: undefined };
    });
    const hook = {
      rule,
      headline: `let \`${old.block}\` through with ${flags}`,
      why: `With ${flags}, \`${old.block}\` has only ever worked.`,
    };
    return { title, findings, hook };
  });
}
