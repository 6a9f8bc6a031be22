import { commonest, type NonEmpty } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { type Lesson, lessonsIn } from '../causes/agreement.ts';
import type { Group } from '../causes/groups.ts';
import { isOption } from '../findings/differences.ts';
import { type FailureFinding, failuresAmong, type Symptom } from '../findings/finding.ts';
import { type Harness, hasPath } from '../harness/harness.ts';
import type { Session } from '../sessions/session.ts';
import type { Diagnosis } from './advice.ts';
import { diagnoseCi } from './diagnose-ci.ts';
import { failingTitle, fromLessons } from './lessons.ts';
import { objectionTo } from './objections.ts';
import { fromSymptom } from './symptoms.ts';
import { trackRecord } from './track-record.ts';
import { wait } from './weakness.ts';

/** What a group's findings have in common, and what would prevent them. Nothing once their cause is gone. */
export function diagnose(
  { findings: all }: Group,
  harness: Harness,
  sessions: Session[],
): Diagnosis | undefined {
  const [first, ...rest] = failuresAmong(all);
  if (!first)
    return (
      diagnoseCi(all, harness) ?? {
        title: all[0].description,
        ...wait('no fix', 'No fix is known.'),
      }
    );
  const findings: NonEmpty<FailureFinding> = [first, ...rest];
  const symptom = commonest(findings.map((it) => it.symptom)) as Symptom;
  if (symptom === 'missing path' && hasPath(first.subject, harness)) return undefined;

  const [lead, ...others] = lessonsIn(findings).filter((it) => isAboutSymptom(it, symptom));
  const lessons =
    lead && ([lead, ...others.filter((it) => goesWith(lead, it))] as NonEmpty<Lesson>);
  const diagnosis = lessons
    ? fromLessons(lessons, findings)
    : fromSymptom(symptom, findings, harness, sessions);
  if (diagnosis.verdict) return diagnosis;
  const objection = lessons?.map((it) => objectionTo(it, harness)).find(Boolean);
  if (objection) return { title: diagnosis.title, ...objection };
  if (!diagnosis.warnsOf) return diagnosis;

  const { successes, isGone } = trackRecord(diagnosis.warnsOf, findings, sessions);
  if (isGone) return undefined;
  // A rule against a command that works as often as it fails would do more harm than good.
  if (successes < findings.length) return { ...diagnosis, successes };
  const reason = `The same command worked ${plural(successes, 'time')}.`;
  return { title: failingTitle(findings), ...wait('no fix', reason) };
}

/** Leaving out a program that is missing teaches only that it is missing. */
function isAboutSymptom({ difference: it }: Lesson, symptom: Symptom): boolean {
  const isLeftOut = it.kind === 'command' && it.from.endsWith(` ${it.value}`);
  return symptom !== 'folder drift' && !(symptom === 'missing program' && isLeftOut);
}

/** A flag that came or went with the leading one, or the word that took a refused word's place. */
function goesWith(lead: Lesson, other: Lesson): boolean {
  const together = other.findings.filter((it) => lead.findings.includes(it));
  const isAlike = isOption(lead.difference.value ?? '') === isOption(other.difference.value ?? '');
  return (
    together.length * 2 >= lead.findings.length && (lead.difference.kind !== 'without' || isAlike)
  );
}
