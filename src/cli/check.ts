import { loadCheckout } from '../adapters/local/checkout.ts';
import { repositoryAround } from '../adapters/local/git.ts';
import { AGENT_NAMES } from '../core/evidence/session.ts';
import type { Harness } from '../core/harness/harness.ts';
import { GUARD_PATH, HOOKED_AGENTS, RULES_PATH, WIRING } from '../core/harness/wiring.ts';
import { failedExamples } from '../core/hooks/examples.ts';
import { parseRules } from '../core/hooks/rules-file.ts';
import { InputError } from '../core/input-error.ts';
import { plural } from '../core/text.ts';
import { printJson, warn } from './terminal.ts';

type Report = { rules: number; examples: number; agents: string[]; problems: string[] };

export async function check(options: { repo?: string; json?: boolean }): Promise<void> {
  const harness = await loadCheckout(options.repo ?? (await repositoryAround()));
  const report = reportOn(harness);
  if ((harness.settings.get(GUARD_PATH) ?? harness.guard) !== harness.guard) {
    warn(
      `${GUARD_PATH} is not this version's, so it may match differently. \`harnessmith init\` updates it.`,
    );
  }
  const { rules, examples, agents, problems } = report;
  if (problems.length > 0) process.exitCode = 1;
  if (options.json) return printJson(report);
  if (problems.length > 0) return console.log(problems.join('\n').replace(/[^\P{C}\n]/gu, ''));
  if (rules === 0) return console.log('There are no hook rules to check.');
  console.log(
    `${plural(rules, 'rule')} and ${plural(examples, 'example')} are in order. The guard runs in ${agents.join(', ')}.`,
  );
}

function reportOn({ settings, tree }: Harness): Report {
  const agents = HOOKED_AGENTS.filter((agent) =>
    settings.get(WIRING[agent].path)?.includes(GUARD_PATH),
  ).map((it) => AGENT_NAMES[it]);
  try {
    const rules = parseRules(settings.get(RULES_PATH) ?? '[]');
    const problems = rules.flatMap((rule) =>
      failedExamples(rule).map((fault) => `${RULES_PATH}: "${rule.id}" ${fault}`),
    );
    if (rules.length > 0 && !(tree.has(GUARD_PATH) && agents.length > 0)) {
      problems.push(
        `No agent runs ${GUARD_PATH}, so the rules do nothing. Run \`harnessmith init\`.`,
      );
    }
    return {
      rules: rules.length,
      examples: rules.flatMap(({ examples = {} }) => Object.values(examples).flat()).length,
      agents,
      problems,
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { rules: 0, examples: 0, agents, problems: [`${RULES_PATH}: ${error.message}`] };
  }
}
