import { clip } from '../base/text.ts';
import type { CheckKind } from '../ci/clues.ts';
import { needsAFolder } from '../ci/local-command.ts';
import { ciEvidenceIn, type Finding } from '../findings/finding.ts';
import type { Harness } from '../harness/harness.ts';
import { requirementsIn } from '../harness/requirements.ts';
import type { Diagnosis } from './advice.ts';
import { tell } from './weakness.ts';

const NAMES: Record<CheckKind, string> = {
  format: 'format check',
  lint: 'lint',
  types: 'type check',
  lock: 'lock file check',
  generated: 'check of generated code',
};

/** What the CI failures of one weakness have in common, and what would prevent them. */
export function diagnoseCi(findings: Finding[], harness: Harness): Diagnosis | undefined {
  const evidence = ciEvidenceIn(findings);
  const [first] = evidence;
  if (!first) return undefined;
  const { job, topic, localCommand: command, cause } = first.failure;
  if (first.isFlaky) {
    return {
      title: `The CI job \`${job}\` is flaky: it fails, then passes on the same commit`,
      ...tell('The job needs repair. No instruction can help.'),
    };
  }
  if (!topic) {
    return {
      title: `Changes keep failing CI with: ${clip(cause, 100)}`,
      ...tell('One failure across different changes points at the test or the build.', 'unworded'),
    };
  }

  const title = `Changes keep failing CI's ${NAMES[topic]}${command ? `, for lack of \`${command}\`` : ''}`;
  if (!command)
    return {
      title,
      ...tell('The step shows no plain command that an agent could run first.', 'unworded'),
    };
  if (needsAFolder(command, harness))
    return { title, ...tell('CI runs it in a folder that its log does not name.') };
  if (evidence.every(({ failure }) => failure.isLogGone))
    return { title, ...tell('The logs are gone, so nothing shows why the step failed.') };
  if (evidence.filter(({ agent }) => agent?.ranCheck).length * 2 > evidence.length) {
    return {
      title,
      ...tell(
        'Agents did run it before they pushed, so CI may differ from their machines.',
        'unworded',
      ),
    };
  }
  const rule = ruleFor(topic, command);
  const isRequired = requirementsIn(harness.files).some((it) => it.command === command);
  const hook = {
    require: [command],
    before: 'git push',
    say: `Run \`${command}\` before you push: CI fails otherwise.`,
  };
  return {
    title,
    headline: `run \`${command}\` before pushing`,
    rule,
    keywords: isRequired ? [command] : [command, 'before'],
    hook,
  };
}

function ruleFor(topic: CheckKind, command: string): string {
  if (topic === 'lock')
    return `After changing dependencies, run \`${command}\` and commit the result before you push.`;
  if (topic === 'generated')
    return `Run \`${command}\` and commit the result before you push: CI checks generated code.`;
  return `Run \`${command}\` before you push, and fix what it reports: CI runs it.`;
}
