import { groupBy, type NonEmpty } from '../../base/lists.ts';
import type { CheckKind } from '../../ci/clues.ts';
import { needsAFolder } from '../../ci/local-command.ts';
import { filesAffecting } from '../../gate/placement.ts';
import { linesIn } from '../../harness/places.ts';
import { requirementsIn } from '../../harness/requirements.ts';
import type { Certain, Fact } from '../../ledger/entry.ts';
import { tell } from '../../ledger/weakness.ts';
import { nameOfFailure } from '../../record/ci.ts';
import type { CiOccurrence } from '../../record/occurrence.ts';
import type { Grounds } from '../grounds.ts';
import { enforcing, lineBanning, lineWith, noFix } from './blame.ts';

const NAMES: Record<CheckKind, string> = {
  format: 'format check',
  lint: 'lint',
  types: 'type check',
  lock: 'lock file check',
  generated: 'check of generated code',
};

/** Checks that keep failing in CI although they can run locally, and jobs that both fail and pass on one commit. */
export async function failingChecks(grounds: Grounds): Promise<Fact[]> {
  const facts: Fact[] = [];
  for (const [fact, occurrences] of groupBy(grounds.record.ci, ({ ci }) => nameOfFailure(ci))) {
    const { isFlaky, failure, workflow } = occurrences[0].ci;
    const { job, topic, localCommand: command } = failure;
    if (isFlaky) {
      const title = `The CI job \`${job}\` is flaky: it fails, then passes on the same commit`;
      const reason = `Repair the job \`${job}\`${workflow && ` in the workflow \`${workflow}\``}. No instruction can help.`;
      facts.push({ fact, title, occurrences, instead: tell(reason) });
    } else if (topic) {
      const title = `Changes keep failing CI's ${NAMES[topic]}${command ? `, for lack of \`${command}\`` : ''}`;
      const certain = await checkFirst(occurrences, grounds);
      facts.push({ fact, title, terms: command ? [command] : [], occurrences, ...certain });
    }
  }
  return facts;
}

async function checkFirst(occurrences: NonEmpty<CiOccurrence>, grounds: Grounds): Promise<Certain> {
  const { harness } = grounds;
  const { topic, localCommand: command } = occurrences[0].ci.failure;
  const files = filesAffecting(occurrences, harness);
  if (!command) return noFix('The step shows no plain command that an agent could run first.');
  if (needsAFolder(command, harness))
    return noFix('CI runs it in a folder that its log does not name.');
  if (occurrences.every(({ ci }) => ci.failure.isLogGone))
    return noFix('The logs are gone, so nothing shows why the step failed.');
  if (occurrences.filter(({ ci }) => ci.agent?.ranCheck).length * 2 > occurrences.length)
    return noFix('Agents did run it before they pushed, so CI may differ from their machines.');
  if (lineBanning(command, linesIn(files), harness))
    return noFix(`A line speaks against \`${command}\`.`);

  const headline = `run \`${command}\` before pushing`;
  const said =
    requirementsIn(files).find((it) => it.command === command) ??
    lineWith([command, 'before'], linesIn(files));
  if (!said) return { draft: { headline, addition: { rule: ruleFor(command, topic) } } };
  const say = `Run \`${command}\` before you push: CI fails otherwise.`;
  const rule = { require: [command], before: 'git push', say };
  return enforcing(said, { headline, hook: { rule } }, occurrences, grounds);
}

function ruleFor(command: string, topic?: CheckKind): string {
  if (topic === 'lock')
    return `After changing dependencies, run \`${command}\` and commit the result before you push.`;
  if (topic === 'generated')
    return `Run \`${command}\` and commit the result before you push: CI checks generated code.`;
  return `Run \`${command}\` before you push, and fix what it reports: CI runs it.`;
}
