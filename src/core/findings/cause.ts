import { unique } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { errorPhrase } from '../sessions/error-lines.ts';
import { ROOT } from '../sessions/scrub.ts';
import { signatureOf } from '../sessions/signature.ts';
import { behindLaunchers } from '../shell/launchers.ts';
import { checkTopic, isSignedBy, nameOf } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';
import { partsOf } from './differences.ts';
import type { Failure } from './failures.ts';
import type { Difference, FailureFinding } from './finding.ts';

const TELLING_WORDS = 5;
const NOT_FOUND = /not found|not recognized|unknown command/i;
const NOT_FOUND_EXIT_CODES = [126, 127, 9009];

/** The fingerprint of a command that failed: the real program, and its error without what varies. */
export function causeOf(
  failure: Failure,
  segment: Segment,
  [difference]: Difference[],
): Pick<FailureFinding, 'symptom' | 'cause' | 'refusedWord'> {
  const { call, kind, error, isReport } = failure;
  const [{ program, args }, name] = [behindLaunchers(segment), nameOf(segment)];
  const isByShell = isSignedBy([], error) && !error.startsWith('fatal');
  const isUnknown =
    NOT_FOUND_EXIT_CODES.includes(call.exitCode ?? 0) ||
    (isByShell && kind === 'other') ||
    (kind === 'usage' && NOT_FOUND.test(error));
  // In "tool: unknown command x" the program signs its complaint, so it is there.
  const complaint = error.replace(/^\S+: (?=.*(?:unknown|no such) )/i, '');
  const missing = [segment.path, program].find(
    (it) =>
      isUnknown &&
      /^(?!cd$)[\w.-]+$/.test(it) &&
      hasWord(complaint, it) &&
      !args.some((arg) => /^\w/.test(arg) && hasWord(error, `"${arg}"`)),
  );
  if (missing)
    return { symptom: 'missing program', cause: `no program ${missing}`, refusedWord: missing };

  // A red check's faults differ each time. What cured it is the part that recurs.
  if (isReport && difference && kind !== 'timeout')
    return { symptom: 'red check', cause: `cured by ${keyOf(difference, name)}` };
  if (isReport) return { symptom: 'red check', cause: `${name}: ${signatureOf(error)}` };
  const system = systemCauseOf(failure, segment);
  if (system) return { symptom: 'error', cause: system };

  const refusedWord = args
    .flatMap(partsOf)
    .map((it) => it.replace(/(?<=^-\S+)=.*/, ''))
    .findLast((it) => it.length > 1 && hasWord(error, it));
  // The shell objects to a word's special characters, whichever program was to get it.
  if (isByShell) {
    const special = unique(refusedWord?.match(/[*?[!]/g) ?? []).join('');
    return { symptom: 'error', cause: `shell: ${signatureOf(error)} ${special}`.trim() };
  }
  const isTypedName =
    refusedWord && (refusedWord.startsWith('-') || name.endsWith(` ${refusedWord}`));
  const signature = signatureOf(error);
  // A long error is the same fault whatever ran it, and a short one under each subcommand and version.
  const isTelling =
    (signature.match(/\p{L}{2,}/gu)?.length ?? 0) >= TELLING_WORDS || /^\w+Error:/.test(error);
  const owner =
    isTelling && !isTypedName ? 'error' : error ? program.replace(/(?<=^[a-z]+)[\d.]+$/, '') : name;
  const cause = `${owner}: ${signature}${isTypedName ? ` (${refusedWord})` : ''}`;
  return { symptom: 'error', cause, refusedWord };
}

/** Each program words these errors its own way, around the system's phrase. An outage hits them all. */
export function systemCauseOf({ kind, error }: Failure, segment?: Segment): string | undefined {
  const phrase = errorPhrase(error, kind);
  if (kind === 'network') return `network ${(segment && checkTopic(segment)) ?? phrase}`;
  if (kind === 'machine') return `machine ${phrase}`;
  if (kind !== 'forbidden') return undefined;
  return /\b(?:listen|bind)\b/.test(error) ? 'forbidden listen' : `${phrase} ${segment?.program}`;
}

/** Differences with the same key teach the same lesson. `name` is the command that failed. */
export function keyOf(difference: Difference, name: string): string {
  const { kind, value = '' } = difference;
  const [program] = name.split(' ');
  if (kind === 'command') return `run ${value.replace(`${ROOT}/`, '')}`;
  if (kind === 'step' || kind === 'fixer')
    return `step ${splitCommand(value.replace(' <files>', '')).map(nameOf).join()}`;
  if (kind === 'quoting' || kind === 'separator') return kind;
  if (kind === 'folder') return `${program} in ${value === '.' ? 'the root' : 'a folder'}`;
  return `${kind === 'with' || kind === 'without' ? program : name} ${kind} ${value}`.trim();
}
