import { commonest, compareText, groupBy, type NonEmpty } from '../base/lists.ts';
import { keyOf } from '../findings/cause.ts';
import { countSources, type Difference, type FailureFinding } from '../findings/finding.ts';
import { isSimilar } from '../findings/retries.ts';
import { nameOf } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';

/** A difference that independent sessions agree on, and the findings that show it. */
export type Lesson = { key: string; difference: Difference; findings: NonEmpty<FailureFinding> };

/** What got agents past some failures, the commonest first. One session alone could be chance. */
export function lessonsIn(findings: FailureFinding[]): Lesson[] {
  const recovered = findings.filter(({ differences }) => differences.length > 0);
  const needed = Math.max(Math.min(2, countSources(findings)), countSources(recovered) / 3);
  const sightings = recovered.flatMap((finding) =>
    finding.differences.map((difference) => ({
      finding,
      difference,
      key: keyOf(difference, commandOf(finding)),
    })),
  );
  const lessons = [...groupBy(sightings, ({ key }) => key)].flatMap(([key, same]) => {
    const text = commonest(same.map(({ difference }) => JSON.stringify(difference)));
    const exact = same.filter(({ difference }) => JSON.stringify(difference) === text);
    const { difference } = exact[0] ?? same[0];
    // Installing another package each time is no step that a rule could name.
    const isVarying = difference.kind === 'step' && key !== `step ${difference.value}`;
    const findings = (isVarying ? exact : same).map((it) => it.finding) as Lesson['findings'];
    return { key, difference, findings };
  });
  const weight = (it: Lesson): number => countSources(it.findings) + (isProof(it) ? 0.5 : 0);
  // On a tie `without` goes before `with`, since what was refused is the surer fact.
  return lessons
    .filter((it) => countSources(it.findings) >= needed || isProof(it))
    .sort(
      (a, b) =>
        weight(b) - weight(a) ||
        compareText(b.difference.kind, a.difference.kind) ||
        compareText(a.key, b.key),
    );
}

/** One case is enough where only the sandbox was lifted, or a missing program has a near namesake. */
function isProof({ difference, findings: [{ symptom }] }: Lesson): boolean {
  const isNamesake = difference.kind === 'command' && isSimilar(difference.from, difference.value);
  return difference.kind === 'sandbox' || (symptom === 'missing program' && isNamesake);
}

/** The name of the command or tool that failed. */
export function commandOf({ subject }: FailureFinding): string {
  return splitCommand(subject).map(nameOf)[0] ?? subject;
}

export function commonestCommand(findings: FailureFinding[]): string {
  return commonest(findings.map(commandOf)) ?? '';
}
