import { instructionsAt, loadCheckout } from '../adapters/local/checkout.ts';
import { plural } from '../core/base/text.ts';
import { checkHarness } from '../core/harness/check.ts';
import { agentsIn } from '../core/harness/loading.ts';
import { costsInWords, costsOf } from '../core/harness/sections.ts';
import { GUARD_PATH } from '../core/harness/wiring.ts';
import { type Options, print, warn } from './terminal.ts';

const OLD_GUARD = `${GUARD_PATH} is not this version's, so it may match differently. \`harnessmith init\` updates it.`;

export async function check(options: Options & { base?: string }): Promise<void> {
  const { repository, base } = options;
  const harness = await loadCheckout(repository);
  const report = checkHarness(harness, await instructionsAt(repository, harness, base));
  if ((harness.configs.get(GUARD_PATH) ?? harness.guard) !== harness.guard) warn(OLD_GUARD);
  const { rules, observing, examples, agents, problems } = report;
  if (problems.length > 0) process.exitCode = 1;
  const alwaysLoaded = costsOf(agentsIn([], harness), harness);
  const runs = rules > 0 ? `, and the guard runs in ${agents.join(', ')}` : '';
  const observe = observing > 0 ? ` (${observing} only observing)` : '';
  const hooks = `${plural(rules + observing, 'rule')}${observe} and ${plural(examples, 'example')} pass${runs}.`;
  const inOrder = `The harness is in order. ${rules + observing > 0 ? hooks : 'It has no hook rules.'}`;
  const lines = problems.length > 0 ? problems : [inOrder, ...costsInWords(alwaysLoaded)];
  print(options, { ...report, alwaysLoaded }, lines.join('\n').replace(/[^\P{C}\n]/gu, ''));
}
