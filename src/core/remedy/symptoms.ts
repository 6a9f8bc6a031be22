import { posix } from 'node:path';
import { commonest, type NonEmpty, unique } from '../base/lists.ts';
import { escapeRegExp } from '../base/text.ts';
import { commonestCommand } from '../causes/agreement.ts';
import type { FailureFinding, Symptom } from '../findings/finding.ts';
import { isSimilar } from '../findings/retries.ts';
import { type Harness, hasPath } from '../harness/harness.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn, placeOf } from '../harness/places.ts';
import { isDefined } from '../harness/scripts.ts';
import { errorKind, type ErrorKind } from '../sessions/error-lines.ts';
import type { Session } from '../sessions/session.ts';
import { type Step, stepsOf } from '../sessions/steps.ts';
import { isProjectCheck, isSifting } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import { type Advice, type Diagnosis, errorIn, spans } from './advice.ts';
import { failingTitle, otherPath } from './lessons.ts';
import { packageManagersIn } from './objections.ts';
import { refusedWord, unknownKindOf } from './rewrites.ts';
import { tell, wait } from './weakness.ts';

const NO_FIX = wait('no fix', 'The sessions agree on no fix.');
const SYSTEM_FAULTS: Partial<Record<ErrorKind, [title: string, whatToCheck: string]>> = {
  network: ['cannot reach the network', 'the connection and the credentials'],
  forbidden: ['is not permitted to do its work', 'the permissions and the sandbox'],
  machine: ['cannot run on the machine', 'the set-up'],
};
const DRIFT: Advice = {
  title: 'Agents lose track of which folder their shell is in',
  headline: 'change folder by absolute path',
  rule: 'The shell may still be where an earlier `cd` left it: `cd` by absolute path before a command that depends on the folder.',
  keywords: ['cd', 'absolute'],
  isGeneric: true,
};

type Failures = NonEmpty<FailureFinding>;

/** For a group whose sessions agree on no fix. Some failures say enough by themselves. */
export function fromSymptom(
  symptom: Symptom,
  findings: Failures,
  harness: Harness,
  sessions: Session[],
): Diagnosis {
  const [{ subject }] = findings;
  if (symptom === 'missing path') return missingPath(subject, harness);
  if (findings.filter(({ routine }) => routine).length * 2 > findings.length) {
    if (symptom === 'red check') return redCheck(findings, harness, sessions);
    return { title: failingTitle(findings), ...wait('routine', "It is part of any agent's work.") };
  }
  switch (symptom) {
    case 'folder drift':
      return DRIFT;
    case 'missing program':
      return missingProgram(findings[0], harness);
    case 'hook refusal':
      return hookRefusal(findings);
    case 'hook crash':
      return {
        title: `A hook crashes at \`${subject}\`: ${errorIn(findings)}`,
        ...tell('Repair it.'),
      };
    case 'denial':
      return {
        title: `Agents keep being refused permission for \`${subject}\``,
        ...tell('Allow it in the settings, or tell agents not to try.', 'unworded'),
      };
    case 'style':
      return { title: `\`${subject}\` keeps failing on what a formatter would fix`, ...NO_FIX };
    default:
      return unknownName(findings, harness) ?? standingError(findings);
  }
}

/** The error says that a word of the call does not exist, at least where it ran. */
function unknownName(findings: Failures, harness: Harness): Advice | undefined {
  const [[{ refusedWord: word, quote }], name] = [findings, commonestCommand(findings)];
  if (!word || findings.some((it) => it.refusedWord !== word)) return undefined;
  const isInPackage = findings.every((it) => it.folder !== '.' || !it.subject.startsWith(name));
  if (name.endsWith(` ${word}`) && isInPackage && isDefined(name, harness))
    return {
      title: `Agents run \`${name}\` in a package that does not have it`,
      headline: `run \`${name}\` in the root, with no package filter: only the root has that script`,
      keywords: [name, 'root'],
    };
  const skill = new RegExp(`(?:skills|commands)/${escapeRegExp(word)}(?:/SKILL)?\\.md$`);
  const isThereNow = [...harness.files.keys()].some((path) => skill.test(path));
  return unknownKindOf(word, quote) && !isThereNow ? refusedWord(name, word, findings) : undefined;
}

/** The same error in many sessions. A person is told only where it is clear what they can do. */
function standingError(findings: Failures): Diagnosis {
  const [[{ quote }], name] = [findings, commonestCommand(findings)];
  const title = failingTitle(findings);
  // A program that crashes may well do so on the work in hand.
  if (/SIG[A-Z]|segmentation/.test(quote)) return { title, ...NO_FIX };
  const [fault, whatToCheck] = SYSTEM_FAULTS[errorKind(quote) ?? 'other'] ?? [];
  if (fault)
    return {
      title: `\`${name}\` ${fault}: ${errorIn(findings)}`,
      ...tell(`Check ${whatToCheck} where agents run.`),
    };
  // Each session got past it in a way of its own, so it came from the work in hand.
  if (findings.every(({ recovery }) => recovery)) return { title, ...NO_FIX };
  const action =
    'It fails like this whatever agents work on. Mend its set-up, or name a command that works.';
  return {
    title,
    ...(splitCommand(name).some(isProjectCheck) ? tell(action, 'unworded') : NO_FIX),
  };
}

/** A check that fails on the work in hand is doing its job. One that never passes is not. */
function redCheck(findings: Failures, harness: Harness, sessions: Session[]): Diagnosis {
  const name = commonestCommand(findings);
  const line = findings.every(({ subject }) => subject === name) && lineAsking(name, harness);
  const passed = ({ segments, hasFailed }: Step): boolean =>
    !hasFailed && segments.some((it) => it.words.join(' ') === name) && !segments.some(isSifting);
  if (!line || sessions.flatMap(stepsOf).some(passed))
    return {
      title: `\`${name}\` fails on the work in hand`,
      ...wait('routine', 'The check is doing its job.'),
    };
  return {
    title: `\`${name}\` has not passed in any session`,
    ...tell(
      `${line} asks for it. Make it pass, or agents cannot tell their own faults from old ones.`,
    ),
  };
}

function missingProgram(
  { refusedWord: program = '', folder = '.', quote }: FailureFinding,
  harness: Harness,
): Diagnosis {
  const title = `Agents call \`${program}\`, which is not installed`;
  if (packageManagersIn(folder, harness).includes(program) || lineAsking(program, harness))
    return {
      title,
      ...tell('The repository needs it, so install it where agents run.', 'unworded'),
    };
  const why = quote.includes('cmdlet')
    ? 'PowerShell does not have it'
    : 'it is not installed where agents run';
  const headline = `do not count on \`${program}\`: ${why}`;
  return { title, headline, keywords: [program, 'not|never'], warnsOf: { command: program } };
}

function missingPath(path: string, harness: Harness): Diagnosis {
  const { title } = otherPath(path, '');
  const line = lineAsking(path, harness);
  // A path in a folder that git does not track is a build's output, which may not be built yet.
  if (!line || (path.includes('/') && !hasPath(posix.dirname(path), harness)))
    return { title, ...wait('routine', 'They only wonder whether it exists.') };
  // `.yml` for `.yaml`. Without an agent to show the way, nothing further off is certain.
  const stem = path.slice(0, -posix.extname(path).length);
  const [right, ...others] = [...harness.tree].filter(
    (it) => it === stem + posix.extname(it) && isSimilar(posix.extname(it), posix.extname(path)),
  );
  if (right && others.length === 0) return otherPath(path, right);
  return { title, ...tell(`${line} names it. Say what took its place.`, 'unworded') };
}

/** The hook's own message is the rule. */
function hookRefusal(findings: Failures): Diagnosis {
  const message = commonest(findings.map(({ quote }) => quote)) ?? '';
  const title = `A hook keeps refusing calls: ${message}`;
  const keywords = message.toLowerCase().match(/\p{L}[\p{L}-]{4,}/gu) ?? [];
  const scopes = unique(findings.map(({ subject }) => /^[\w.-]+\//.exec(subject)?.[0] ?? subject));
  if (keywords.length < 2 || scopes.length > 1) return { title, ...NO_FIX };
  const rule = `A hook checks ${spans(scopes)}: ${message.replace(/[.:!]?$/, '.')}`;
  return {
    title,
    headline: `say up front what a hook requires of ${spans(scopes)}`,
    rule,
    keywords,
  };
}

/** The `path:line` at which the harness asks for a command or a path. */
function lineAsking(text: string, harness: Harness): string | undefined {
  const mention = mentionsOf(text, linesIn(harness.files), harness).find(
    ({ stance, isInCode }) => stance === 'asks' && (isInCode || /[ ./]/.test(text)),
  );
  return mention && placeOf(mention);
}
