import { uniq } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isOverBudget, rulesSizes, sizeInWords } from './budget.ts';
import { type Harness, realPath } from './harness.ts';
import { filesLoadedBy } from './loading.ts';
import { outline } from './outline.ts';
import { failedExamples } from './rule-examples.ts';
import { parseRules } from './rules-file.ts';
import { GUARD_PATH, HOOKED_AGENTS, RULES_PATH, runsGuard } from './wiring.ts';

export type CheckReport = {
  rules: number;
  observing: number;
  examples: number;
  agents: string[];
  problems: string[];
};

/** `base` holds the instruction files as they were before the change that is checked. */
export function checkHarness(harness: Harness, base: Map<string, string>): CheckReport {
  const { settings, settingsFault } = harness;
  const report = checkRules(harness);
  const overspent = rulesSizes(harness)
    .filter((size) => isOverBudget(size, settings))
    .map(
      (size) =>
        `${size.path}: "Project-local rules" is over its budget, at ${sizeInWords(size, settings)}.`,
    );
  // The budget and the sections are not known without the settings.
  const problems = settingsFault ? [settingsFault] : [...overspent, ...missingSections(harness)];
  return {
    ...report,
    problems: [
      ...harness.unreadable,
      ...problems,
      ...changedLocks(harness, base),
      ...report.problems,
    ],
  };
}

function changedLocks(harness: Harness, base: Map<string, string>): string[] {
  return [...base].flatMap(([path, text]) => {
    // A file that was renamed, or became a link, keeps its blocks.
    const home = realPath(harness, path);
    const texts = home ? [harness.files.get(home) ?? ''] : [...harness.files.values()];
    const blocks = lockedBlocksIn(text);
    const now = blocks.length > 0 ? texts.flatMap(lockedBlocksIn).map((it) => it.text) : [];
    return blocks
      .filter((block) => !now.includes(block.text))
      .map(
        ({ line }) => `${path}: The LOCKED block that began at line ${line} is changed or gone.`,
      );
  });
}

function lockedBlocksIn(text: string): { line: number; text: string }[] {
  const blocks: { line: number; text: string }[] = [];
  let isOpen = false;
  for (const line of text.includes('LOCKED') ? outline(text) : []) {
    if (line.isLocked && !isOpen) blocks.push({ line: line.number, text: '' });
    const block = blocks.at(-1);
    if (line.isLocked && block) block.text += `${line.text}\n`;
    isOpen = line.isLocked && !line.text.includes('END LOCKED');
  }
  return blocks;
}

function missingSections(harness: Harness): string[] {
  const { requiredSections, targetFile } = harness.settings;
  if (requiredSections.length === 0) return [];
  const titleOf = (heading: string): string =>
    heading
      .replace(/^\s*#+|#+\s*$/g, '')
      .trim()
      .toLowerCase();
  const loaded = HOOKED_AGENTS.flatMap((agent) => filesLoadedBy(agent, harness));
  const titles = uniq([...loaded, targetFile ?? ''])
    .flatMap((path) => outline(harness.files.get(path) ?? ''))
    .filter(({ kind }) => kind === 'heading')
    .map(({ text }) => titleOf(text));
  return requiredSections
    .filter((section) => !titles.includes(titleOf(section)))
    .map((section) => `The required section "${section}" is in no file that agents load.`);
}

function checkRules({ configs, tree }: Harness): CheckReport {
  const agents = HOOKED_AGENTS.filter((agent) => runsGuard(agent, configs)).map(
    (it) => AGENT_NAMES[it],
  );
  const text = configs.get(RULES_PATH) ?? '[]';
  const lists = orInputError(() => [parseRules(text), parseRules(text, 'observe')] as const);
  if (lists instanceof InputError) {
    const problems = [`${RULES_PATH}: ${lists.message}`];
    return { rules: 0, observing: 0, examples: 0, agents, problems };
  }
  const [rules, observing] = lists;
  const problems = lists
    .flat()
    .flatMap((rule) => failedExamples(rule).map((fault) => `${RULES_PATH}: "${rule.id}" ${fault}`));
  if (rules.length > 0 && !(tree.has(GUARD_PATH) && agents.length > 0))
    problems.push(
      `No agent runs ${GUARD_PATH}, so the rules do nothing. Run \`harnessmith init\`.`,
    );
  const examples = lists.flat().flatMap((rule) => Object.values(rule.examples ?? {}).flat()).length;
  return { rules: rules.length, observing: observing.length, examples, agents, problems };
}
