import { instructionsAt, loadCheckout } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { plural } from '../core/base/text.ts';
import { checkHarness } from '../core/harness/check.ts';
import { GUARD_PATH } from '../core/harness/wiring.ts';
import { printJson, warn } from './terminal.ts';

type CheckOptions = { repo?: string; base?: string; json?: boolean };

export async function check(options: CheckOptions): Promise<void> {
  const repository = options.repo ?? (await repositoryAround());
  const harness = await loadCheckout(repository);
  const report = checkHarness(harness, await instructionsAt(repository, harness, options.base));
  if ((harness.configs.get(GUARD_PATH) ?? harness.guard) !== harness.guard) {
    warn(
      `${GUARD_PATH} is not this version's, so it may match differently. \`harnessmith init\` updates it.`,
    );
  }
  const { rules, examples, agents, problems } = report;
  if (problems.length > 0) process.exitCode = 1;
  if (options.json) return printJson(report);
  if (problems.length > 0) return console.log(problems.join('\n').replace(/[^\P{C}\n]/gu, ''));
  const hooks = `${plural(rules, 'rule')} and ${plural(examples, 'example')} pass, and the guard runs in ${agents.join(', ')}.`;
  console.log(`The harness is in order. ${rules > 0 ? hooks : 'It has no hook rules.'}`);
}
