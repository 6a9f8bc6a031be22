import { InputError, orInputError } from '../base/input-error.ts';
import { AGENT_NAMES } from '../sessions/session.ts';
import { isOverBudget, rulesSizes, sizeInWords } from './budget.ts';
import { type Harness, linesIn, realPath, textsAt } from './harness.ts';
import { filesLoadedBy } from './loading.ts';
import { outline } from './outline.ts';
import { failedExamples, parseRules } from './rules-file.ts';
import { GUARD_PATH, HOOKED_AGENTS, RULES_PATH, runsGuard } from './wiring.ts';

type Counts = Record<'rules' | 'observing' | 'examples', number>;
export type CheckReport = Counts & { agents: string[]; problems: string[] };

/** `base` holds the instruction files as they were before the change that is checked. */
export function checkHarness(harness: Harness, base: Map<string, string>): CheckReport {
  const { settingsFault, unreadable, configs, tree } = harness;
  const agents = HOOKED_AGENTS.filter((it) => runsGuard(it, configs)).map((it) => AGENT_NAMES[it]);
  const text = configs.get(RULES_PATH) ?? '[]';
  const lists = orInputError(() => [parseRules(text), parseRules(text, 'observe')]);
  const [rules = [], observing = []] = lists instanceof InputError ? [] : lists;
  const all = [...rules, ...observing];
  const faults = all.flatMap((rule) => failedExamples(rule).map((it) => `"${rule.id}" ${it}`));
  const problems = [
    ...unreadable,
    // The budget and the sections are not known without the settings.
    ...(settingsFault ? [settingsFault] : [...overspent(harness), ...missingSections(harness)]),
    ...changedLocks(harness, base),
    ...(lists instanceof InputError ? [lists.message] : faults).map((it) => `${RULES_PATH}: ${it}`),
  ];
  const idle = `No agent runs ${GUARD_PATH}, so the rules do nothing. Run \`harnessmith init\`.`;
  if (rules.length > 0 && !(tree.has(GUARD_PATH) && agents.length > 0)) problems.push(idle);
  const examples = all.flatMap((rule) => Object.values(rule.examples ?? {}).flat()).length;
  return { rules: rules.length, observing: observing.length, examples, agents, problems };
}

function overspent(harness: Harness): string[] {
  const fault = '"Project-local rules" is over its budget';
  return rulesSizes(harness)
    .filter((size) => isOverBudget(size, harness.settings))
    .map((size) => `${size.path}: ${fault}, at ${sizeInWords(size, harness.settings)}.`);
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
  const titleOf = (heading: string): string =>
    heading.toLowerCase().replace(/^[\s#]+|[\s#]+$/g, '');
  const loaded = HOOKED_AGENTS.flatMap((agent) => filesLoadedBy(agent, harness));
  const headings = linesIn(textsAt([...loaded, targetFile ?? ''], harness), ['heading']);
  return requiredSections
    .filter((section) => !headings.some(({ line }) => titleOf(line.text) === titleOf(section)))
    .map((section) => `The required section "${section}" is in no file that agents load.`);
}
