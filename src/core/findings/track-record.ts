import { uniqueBy } from '../base/lists.ts';
import type { Step } from '../sessions/steps.ts';
import { nameOf } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import type { Finding } from './finding.ts';

const SUCCESSES_TO_BE_GONE = 3;

/**
 * The case against a rule: how often a command with all of `words` and none of `unless` worked, and
 * whether it has done nothing but work since the newest finding.
 */
export function trackRecord(
  words: string[],
  unless: string[],
  findings: Finding[],
  steps: Step[],
): { successes: number; isGone: boolean } {
  const matching = steps.filter(
    (step) =>
      !step.hasFailed &&
      step.call.outcome === 'ok' &&
      // This spares parsing the commands that cannot match.
      words.every((word) => step.call.command?.includes(word)) &&
      step.segments.some(
        (it) => isCallOf(words, it) && !unless.some((word) => it.words.includes(word)),
      ),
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

/** `tool test bun` is no call of `tool bun`: it is another subcommand that names `bun`. */
function isCallOf(words: string[], segment: Segment): boolean {
  if (!words.every((word) => segment.words.includes(word))) return false;
  const [program, subcommand] = nameOf(segment).split(' ');
  const isAnother =
    words[0] === program &&
    subcommand !== undefined &&
    words.length === 2 &&
    /^[a-z][\w:-]*$/.test(words[1] ?? '') &&
    subcommand !== words[1];
  return !isAnother;
}
