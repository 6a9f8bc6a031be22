import { groupBy } from '../../base/lists.ts';
import type { CheckKind } from '../../ci/clues.ts';
import { needsAFolder } from '../../ci/local-command.ts';
import { filesAffecting } from '../../gate/placement.ts';
import type { Harness } from '../../harness/harness.ts';
import { linesIn } from '../../harness/places.ts';
import { requirementsIn } from '../../harness/requirements.ts';
import type { Candidate, Certain } from '../../ledger/entry.ts';
import { tell, wait } from '../../ledger/weakness.ts';
import { nameOfFailure } from '../../record/ci.ts';
import type { CiOccurrence } from '../../record/occurrence.ts';
import type { Grounds } from '../grounds.ts';
import { lineBanning, lineWith } from './blame.ts';
import { enforcing } from './enforcing.ts';

const NAMES: Record<CheckKind, string> = {
  format: 'format check',
  lint: 'lint',
  types: 'type check',
  lock: 'lock file check',
  generated: 'check of generated code',
};

/** Checks that keep failing in CI although they can run locally, and jobs that both fail and pass on one commit. */
export async function failingChecks(grounds: Grounds): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const [fact, occurrences] of groupBy(grounds.record.ci, ({ ci }) => nameOfFailure(ci))) {
    const { isFlaky, failure, workflow } = occurrences[0].ci;
    const { job, topic, localCommand: command } = failure;
    const base = { by: 'fact' as const, fact, marks: [] };
    if (isFlaky) {
      const title = `The CI job \`${job}\` is flaky: it fails, then passes on the same commit`;
      const instead = tell(
        `Repair the job \`${job}\`${workflow && ` in the workflow \`${workflow}\``}. No instruction can help.`,
      );
      candidates.push({ ...base, title, signs: [], certain: { occurrences, instead } });
    } else if (topic) {
      const title = `Changes keep failing CI's ${NAMES[topic]}${command ? `, for lack of \`${command}\`` : ''}`;
      const doubt = command
        ? doubtAbout(command, occurrences, grounds.harness)
        : 'The step shows no plain command that an agent could run first.';
      const certain =
        command && !doubt
          ? await checkFirst(topic, command, occurrences, grounds)
          : { instead: wait('no fix', doubt ?? '') };
      candidates.push({
        ...base,
        title,
        signs: [],
        terms: command ? [command] : [],
        certain: { ...certain, occurrences },
      });
    }
  }
  return candidates;
}

function doubtAbout(
  command: string,
  occurrences: CiOccurrence[],
  harness: Harness,
): string | undefined {
  if (needsAFolder(command, harness)) return 'CI runs it in a folder that its log does not name.';
  if (occurrences.every(({ ci }) => ci.failure.isLogGone))
    return 'The logs are gone, so nothing shows why the step failed.';
  const hasRun = occurrences.filter(({ ci }) => ci.agent?.ranCheck).length * 2 > occurrences.length;
  return hasRun
    ? 'Agents did run it before they pushed, so CI may differ from their machines.'
    : undefined;
}

async function checkFirst(
  topic: CheckKind,
  command: string,
  occurrences: CiOccurrence[],
  grounds: Grounds,
): Promise<Certain> {
  const { harness } = grounds;
  const headline = `run \`${command}\` before pushing`;
  const files = filesAffecting(occurrences, harness);
  if (lineBanning(command, linesIn(files), harness))
    return { instead: wait('no fix', `A line speaks against \`${command}\`.`) };
  const said =
    requirementsIn(files).find((it) => it.command === command) ??
    lineWith([command, 'before'], linesIn(files));
  const rule = {
    require: [command],
    before: 'git push',
    say: `Run \`${command}\` before you push: CI fails otherwise.`,
  };
  if (said) return enforcing(said, { headline, hook: { rule } }, occurrences, grounds);
  return { draft: { headline, addition: { rule: ruleFor(topic, command) } } };
}

function ruleFor(topic: CheckKind, command: string): string {
  if (topic === 'lock')
    return `After changing dependencies, run \`${command}\` and commit the result before you push.`;
  if (topic === 'generated')
    return `Run \`${command}\` and commit the result before you push: CI checks generated code.`;
  return `Run \`${command}\` before you push, and fix what it reports: CI runs it.`;
}
