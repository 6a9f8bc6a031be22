import { posix } from 'node:path';
import { commonest, type NonEmpty, unique } from '../base/lists.ts';
import { plural } from '../base/text.ts';
import { HOUR_MS } from '../base/time.ts';
import { commandOf, type Lesson, lessonsIn } from '../causes/agreement.ts';
import type { FailureFinding } from '../findings/finding.ts';
import { isSimilar } from '../findings/retries.ts';
import { type Harness, hasPath } from '../harness/harness.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { isDefined } from '../harness/scripts.ts';
import { type ErrorKind, errorKind } from '../sessions/error-lines.ts';
import type { Session } from '../sessions/session.ts';
import type { Step } from '../sessions/steps.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { isProjectCheck, isSifting } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { refusedWording, unknownKindOf, wordingOfLessons } from './advice.ts';
import { type Diagnosis, errorIn, saying } from './diagnosis.ts';
import { objectionTo, packageManagersIn } from './objections.ts';
import { trackRecord } from './track-record.ts';
import { tell, wait } from './weakness.ts';

const INCIDENT_MS = 3 * HOUR_MS;
const NO_FIX = wait('no fix', 'The sessions agree on no fix.');
const SYSTEM_FAULTS: Partial<Record<ErrorKind, [title: string, action: string]>> = {
  network: ['cannot reach the network', 'Check the connection and the credentials'],
  forbidden: ['is not permitted to do its work', 'Check the permissions and the sandbox'],
  machine: ['cannot run on the machine', 'Check the machine'],
};

type Failures = NonEmpty<FailureFinding>;

/** What the failures of one group have in common, and what would prevent them. Nothing once their cause is gone. */
export function diagnose(
  findings: Failures,
  harness: Harness,
  sessions: Session[],
): Diagnosis | undefined {
  const symptom = commonest(findings.map((it) => it.symptom));
  if (symptom === 'missing path' && hasPath(findings[0].subject, harness)) return undefined;
  // Leaving out a program that is missing teaches only that it is missing.
  const isLeftOut = ({ difference: it }: Lesson): boolean =>
    symptom === 'missing program' && it.kind === 'command' && it.from.endsWith(` ${it.value}`);
  const [lesson, ...others] =
    symptom === 'folder drift' ? [] : lessonsIn(findings).filter((it) => !isLeftOut(it));
  const diagnosis = lesson
    ? fromLessons([lesson, ...others.filter((it) => goesWith(lesson, it))], findings, harness)
    : fromSymptom(findings, symptom, harness, sessions);
  if (!diagnosis.advice || !diagnosis.warnsOf) return diagnosis;

  const { warnsOf } = diagnosis;
  const { successes, isGone } = trackRecord(warnsOf.word, warnsOf.isMeant, findings, sessions);
  if (isGone) return undefined;
  // A rule against a command that works as often as it fails would do more harm than good.
  if (successes < findings.length) return { ...diagnosis, successes };
  return {
    title: failingTitle(findings),
    verdict: wait('no fix', `The same command worked ${plural(successes, 'time')}.`),
  };
}

/** A flag that came or went with the leading one, or the word that took a refused word's place. */
function goesWith(lead: Lesson, other: Lesson): boolean {
  const isFlag = ({ difference }: Lesson): boolean => /^-|^\w+=/.test(difference.value ?? '');
  const together = other.findings.filter((it) => lead.findings.includes(it));
  return (
    together.length * 2 >= lead.findings.length &&
    (lead.difference.kind !== 'without' || isFlag(lead) === isFlag(other))
  );
}

function fromLessons(lessons: NonEmpty<Lesson>, findings: Failures, harness: Harness): Diagnosis {
  const [{ difference, findings: shown }] = lessons;
  const name = commonest(shown.map(commandOf)) ?? '';
  const isCheck = splitCommand(shown[0].subject).some(isProjectCheck);
  if (difference.kind === 'rerun') {
    if (!isCheck || errorKind(shown[0].quote) === 'network')
      return {
        title: `\`${name}\` sometimes fails with ${errorIn(shown)}`,
        verdict: wait('routine', 'Running it again works.'),
      };
    return {
      title: `\`${name}\` is flaky: it fails, then passes with nothing changed`,
      verdict: tell(
        'Repair the check. An instruction would only teach agents to ignore a red one.',
      ),
    };
  }
  const wording = wordingOfLessons(lessons, findings);
  // That `git push` needs the network is true of every repository, and agents know it.
  const objection =
    difference.kind === 'sandbox' && !isCheck
      ? tell("Allow it in the sandbox's settings, or agents will ask each time.")
      : lessons.map((it) => objectionTo(it, harness)).find(Boolean);
  return objection ? { title: wording.title, verdict: objection } : wording;
}

/** The sessions agree on no fix, but some errors say enough by themselves. */
function fromSymptom(
  findings: Failures,
  symptom: string | undefined,
  harness: Harness,
  sessions: Session[],
): Diagnosis {
  const [{ subject, quote, folder = '.' }] = findings;
  const name = commonest(findings.map(commandOf)) ?? '';
  const title = failingTitle(findings);
  const word = commonest(findings.flatMap(({ refusedWord }) => refusedWord ?? [])) ?? '';
  if (symptom === 'missing path') return missingPath(subject, harness);
  const isRoutine = findings.filter(({ routine }) => routine).length * 2 > findings.length;
  if (symptom === 'red check' && isRoutine) return redCheck(findings, name, harness, sessions);
  if (isRoutine) return { title, verdict: wait('routine', "This is part of any agent's work.") };

  if (symptom === 'folder drift') {
    const rule =
      'The shell may still be where an earlier `cd` left it: `cd` by absolute path before a command that depends on the folder.';
    return {
      title: 'Agents lose track of which folder their shell is in',
      advice: {
        headline: 'change folder by absolute path',
        rule,
        keywords: ['cd', 'absolute'],
        isGeneric: true,
      },
    };
  }
  if (symptom === 'hook crash')
    return {
      title: `A hook crashes at \`${subject}\`: ${errorIn(findings)}`,
      verdict: tell('Repair the hook.'),
    };
  if (symptom === 'hook refusal') return hookRefusal(findings);
  if (symptom === 'denial')
    return {
      title: `Agents keep being refused permission for \`${subject}\``,
      verdict: tell('Allow it in the settings, or tell agents not to try.', 'unworded'),
    };
  if (symptom === 'style')
    return { title: `\`${subject}\` keeps failing on what a formatter would fix`, verdict: NO_FIX };
  if (symptom === 'missing program') {
    const missing = `Agents call \`${word}\`, which is not installed`;
    const isNeeded = packageManagersIn(folder, harness).includes(word) || lineAsking(word, harness);
    if (isNeeded)
      return {
        title: missing,
        verdict: tell('The repository needs it, so install it where agents run.', 'unworded'),
      };
    return {
      title: missing,
      advice: {
        ...saying(`do not count on \`${word}\`: it is not installed where agents run`),
        keywords: [word, 'not|never'],
      },
      warnsOf: {
        word,
        isMeant: (it) => [it, behindLaunchers(it)].some(({ program }) => program === word),
      },
    };
  }

  const kind = errorKind(quote);
  const isSameWord = findings.every(({ refusedWord }) => refusedWord === word);
  const isInPackage = findings.every((it) => it.folder !== '.' || !it.subject.startsWith(name));
  if (isSameWord && name.endsWith(` ${word}`) && isInPackage && isDefined(name, harness))
    return {
      title: `Agents run \`${name}\` in a package that does not have it`,
      advice: {
        ...saying(
          `run \`${name}\` in the root, with no package filter: only the root has that script`,
        ),
        keywords: [name, 'root'],
      },
    };
  if (isSameWord && unknownKindOf(word, quote)) {
    const isSkillNow = [...harness.tree].some(
      (it) => it.endsWith(`skills/${word}/SKILL.md`) || it.endsWith(`commands/${word}.md`),
    );
    if (!isSkillNow) return refusedWording(name, word, findings);
  }
  const [fault, action] = (kind && SYSTEM_FAULTS[kind]) ?? [];
  const isIncident =
    Date.parse(findings.at(-1)?.at ?? '') - Date.parse(findings[0].at ?? '') < INCIDENT_MS;
  // A program that crashes may well do so on the work in hand.
  if (/SIG[A-Z]|segmentation/.test(quote)) return { title, verdict: NO_FIX };
  if (fault)
    return {
      title: `\`${name}\` ${fault}: ${errorIn(findings, 90)}`,
      verdict: tell(
        `${action} where agents run.${isIncident ? ' It all happened within three hours, so it may be over.' : ''}`,
      ),
    };
  if (splitCommand(name).some(isProjectCheck))
    return {
      title,
      verdict: tell(
        'It fails like this whatever agents work on. Mend its set-up, or name a command that works.',
        'unworded',
      ),
    };
  const line = lineAsking(name, harness);
  const isStuck =
    line &&
    name.includes(' ') &&
    !name.startsWith('git ') &&
    successesOf(name, findings, sessions) < findings.length;
  return {
    title,
    verdict: isStuck
      ? tell(`${line} asks for it. Mend the command, or the line.`, 'unworded')
      : NO_FIX,
  };
}

/** A check that fails on the work in hand is doing its job. One that never passes is not. */
function redCheck(
  findings: Failures,
  name: string,
  harness: Harness,
  sessions: Session[],
): Diagnosis {
  const line = lineAsking(name, harness);
  if (
    line &&
    findings.every(({ subject }) => subject === name) &&
    successesOf(name, findings, sessions) === 0
  )
    return {
      title: `\`${name}\` has not passed in any session`,
      verdict: tell(
        `${line} asks for it. Make it pass on the default branch, or agents cannot tell their own faults from the old ones.`,
      ),
    };
  return {
    title: `\`${name}\` fails on the work in hand`,
    verdict: wait('routine', 'The check is doing its job.'),
  };
}

function missingPath(path: string, harness: Harness): Diagnosis {
  const title = `Agents look for \`${path}\`, which does not exist`;
  const line = lineAsking(path, harness);
  // A path in a folder that git does not track is a build's output, which may not be built yet.
  if (!line || (path.includes('/') && !hasPath(posix.dirname(path), harness)))
    return { title, verdict: wait('routine', 'They only wonder whether it exists.') };
  // `.yml` for `.yaml`. Without an agent to show the way, nothing further off is certain.
  const stem = (it: string): string => it.slice(0, -posix.extname(it).length);
  const [right, ...others] = [...harness.tree].filter(
    (it) => stem(it) === stem(path) && isSimilar(posix.extname(it), posix.extname(path)),
  );
  if (!right || others.length > 0)
    return {
      title,
      verdict: tell(`${line} names it. Say what took its place, or remove the line.`, 'unworded'),
    };
  return {
    title,
    advice: {
      ...saying(`the file is \`${right}\`, not \`${path}\``),
      culprits: [{ text: path, replacement: right }],
      keywords: [right],
    },
  };
}

/** The hook's own message is the rule. */
function hookRefusal(findings: Failures): Diagnosis {
  const message = commonest(findings.map(({ quote }) => quote)) ?? '';
  const title = `A hook keeps refusing calls: ${message}`;
  const keywords = message.toLowerCase().match(/\p{L}[\p{L}-]{4,}/gu) ?? [];
  const [scope, ...others] = unique(
    findings.map(({ subject }) => /^[\w.-]+\//.exec(subject)?.[0] ?? subject),
  );
  if (keywords.length < 2 || others.length > 0) return { title, verdict: NO_FIX };
  const rule = `A hook checks \`${scope}\`: ${message.replace(/[.:!]?$/, '.')}`;
  return {
    title,
    advice: { headline: `say up front what a hook requires of \`${scope}\``, rule, keywords },
  };
}

function failingTitle(findings: Failures): string {
  const name = commonest(findings.map(commandOf));
  if (findings[0].symptom === 'denial') return `Calls of \`${name}\` are turned down or called off`;
  return `\`${name}\` fails with ${errorIn(
    findings.filter((it) => commandOf(it) === name),
    90,
  )}`;
}

/** The `path:line` at which the harness asks for a command or a path. */
function lineAsking(text: string, harness: Harness): string | undefined {
  const mention = mentionsOf(text, linesIn(harness.files), harness).find(
    ({ stance, isInCode }) => stance === 'asks' && (isInCode || /[ ./]/.test(text)),
  );
  return mention && placeOf(mention);
}

function successesOf(name: string, findings: Failures, sessions: Session[]): number {
  // A search of its output says nothing about how a command ended.
  const isMeant = (it: Segment, { segments }: Step): boolean =>
    findings.some(({ subject }) => subject === it.words.join(' ')) && !segments.some(isSifting);
  return trackRecord(name.split(' ').at(-1) ?? name, isMeant, findings, sessions).successes;
}
