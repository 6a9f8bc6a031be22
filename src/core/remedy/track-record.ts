import { remembering, uniqueBy } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { folderOf, partsOf } from '../findings/differences.ts';
import type { Finding } from '../findings/finding.ts';
import type { Session } from '../sessions/session.ts';
import { type Step, stepsOf } from '../sessions/steps.ts';
import { isProbe, isSifting, nameOf } from '../shell/roles.ts';
import { type Segment, splitCommand } from '../shell/segments.ts';

const SUCCESSES_TO_BE_GONE = 3;

/** Calls of `command` that have all of `words` and none of `unless`, in one of `folders`. */
export type CallPattern = {
  command: string;
  words?: string[];
  unless?: string[];
  folders?: string[];
};

/** The calls that worked, by a word of their command. Many weaknesses ask for the same word. */
const successesIn = remembering((sessions: Session[]) => {
  const steps = sessions.flatMap((session) =>
    stepsOf(session).filter(
      ({ call, hasFailed }) => call.command && call.outcome === 'ok' && !hasFailed,
    ),
  );
  return remembering((word: string) => steps.filter(({ call }) => call.command?.includes(word)));
}, new WeakMap());

/**
 * The case against a rule: how often what it warns of worked, and whether it has done nothing but
 * work on several days since the newest finding.
 */
export function trackRecord(
  pattern: CallPattern,
  findings: Finding[],
  sessions: Session[],
): { successes: number; isGone: boolean } {
  // Searching for the words spares parsing the commands that cannot match.
  const [program = '', ...rest] = pattern.command.split(' ');
  const candidates = successesIn(sessions)(program).filter(({ call }) =>
    rest.every((word) => call.command?.includes(word)),
  );
  // After a pipe, a failure can look like a success.
  const isDoubtful = ({ call: { output = '' }, segments }: Step): boolean =>
    segments.some(isSifting) || findings.some(({ quote }) => output.includes(quote));
  const matching = candidates.filter(
    (step) => step.segments.some((it) => fits(pattern, it, step)) && !isDoubtful(step),
  );
  const worked = uniqueBy(matching, ({ call }) => `${call.id} ${call.at}`);
  const newest = findings.at(-1)?.at;
  const since = worked.filter(({ call }) => newest && call.at && call.at > newest);
  const days = uniqueBy(since, ({ call }) => call.at?.slice(0, 10));
  return {
    successes: worked.length,
    isGone: days.length > 1 && since.length >= SUCCESSES_TO_BE_GONE,
  };
}

/** Whether a command that has not been run is one of a pattern's calls. */
export function wouldFit(pattern: CallPattern, command: string, cwd?: string): boolean {
  const segments = splitCommand(command);
  return segments.some((it) => fits(pattern, it, { segments, call: { cwd } }));
}

function fits(
  { command, words = [], unless = [], folders }: CallPattern,
  segment: Segment,
  step: Parameters<typeof folderOf>[0],
): boolean {
  const typed = [segment.path, ...segment.args].join(' ');
  // Behind a launcher or with `-C web` a command may work where it fails alone, so only its flags are judged there.
  const isNamed = words.length + unless.length > 0 && nameOf(segment) === command;
  if (!`${typed} `.startsWith(`${command} `) && !isNamed) return false;
  const text = segment.words.flatMap(partsOf).join(' ');
  return (
    !isProbe(segment) &&
    words.every((word) => hasWord(text, word)) &&
    !unless.some((word) => hasWord(text, word)) &&
    (folders?.includes(folderOf(step, segment)) ?? true)
  );
}
