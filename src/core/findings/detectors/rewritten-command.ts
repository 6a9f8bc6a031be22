import { without } from '../../base/lists.ts';
import { errorKind } from '../../sessions/error-lines.ts';
import { isCheck, isViewer } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';
import type { Advice, Detector } from '../detector.ts';
import { countSources, type Finding } from '../finding.ts';
import { recoveryOf, type Retry } from '../retries.ts';
import { isSafeRewrite } from '../safe-rewrite.ts';
import { trackRecord } from '../track-record.ts';

const LONGEST_RULE = 8;
const NOT_REUSABLE = /^["']?[~/$]|\n/;

/** A command fails, and a near-identical one then gets past the error. */
export const rewrittenCommand: Detector = {
  name: 'rewritten-command',

  read(failure) {
    const retry = recoveryOf(failure);
    if (!retry || failure.kind === 'format' || retry.removed.length + retry.added.length === 0)
      return undefined;
    const { before, after, step } = retry;
    const isAboutTheCall = ['usage', 'machine', 'forbidden'].includes(failure.kind);
    // A slip in a flag of `cat` or `grep` has nothing to do with the repository.
    if (isViewer(before) && before.program === after.program) return undefined;
    if (!isAboutTheCall && (isViewer(before) || (isCheck(before) && !changesHowItStarts(retry))))
      return undefined;
    return { subject: before.words.join(' '), recovery: { step, subject: after.words.join(' ') } };
  },

  diagnose(findings, { steps, harness }) {
    const rewrite = agreedRewrite(findings);
    if (!rewrite) return undefined;
    const { wrong, right } = rewrite;
    const { successes, isGone } = trackRecord(wrong, without(right, wrong), findings, steps);
    if (isGone) return 'dropped';
    // A rule against a command that mostly works would do more harm than good.
    if (successes > 2 * findings.length) return undefined;
    const subject = wrong.join(' ');
    const title = `\`${subject}\` fails, and agents retry it as \`${right.join(' ')}\``;
    if (!isSafeRewrite(wrong, right, findings[0].quote, harness)) {
      return {
        title,
        tell: 'That retry may be unsafe, or suit one machine only. A person should judge it.',
        mayHaveFix: true,
      };
    }
    return { title, subject, successes, advice: adviceFor(wrong, right) };
  },
};

/** Other flags after a red test mean fewer tests. Another program or environment is a real lesson. */
function changesHowItStarts({ before, after }: Retry): boolean {
  return before.words[0] !== after.words[0];
}

function wordsOf(command = ''): string[] {
  return splitCommand(command)[0]?.words ?? [];
}

/** The words that all the failures share, and what most recoveries made of them. */
function agreedRewrite(findings: Finding[]): { wrong: string[]; right: string[] } | undefined {
  const recovered = findings.filter(({ foundBy }) => foundBy === rewrittenCommand.name);
  const pairs = recovered.map((it) => ({
    finding: it,
    before: wordsOf(it.subject),
    after: wordsOf(it.recovery?.subject),
  }));
  // Most of those that recovered, and never one session alone among several.
  const needed = Math.max(
    Math.floor(countSources(recovered) / 2) + 1,
    Math.min(2, countSources(findings)),
  );
  const isAgreed = (holds: (pair: (typeof pairs)[number]) => boolean): boolean => {
    const support = pairs.filter(holds).map(({ finding }) => finding);
    return countSources(support) >= needed;
  };
  const isRemoved = (word: string): boolean =>
    isAgreed(({ before, after }) => before.includes(word) && !after.includes(word));
  const isAdded = (word: string): boolean =>
    isAgreed(({ before, after }) => !before.includes(word) && after.includes(word));

  const example = pairs.findLast(
    ({ before, after }) => before.some(isRemoved) || after.some(isAdded),
  );
  if (!example) return undefined;
  const isShared = (word: string): boolean =>
    findings.every(({ subject }) => wordsOf(subject).includes(word));
  const wrong = upToTheFault(
    example.before.filter((word) => isShared(word)),
    findings,
    isRemoved,
  );
  const right = reusable(example.after).filter((word) =>
    wrong.includes(word) ? !isRemoved(word) : isAdded(word),
  );
  const hasProgram = wrong.some((word) => !/^-|=/.test(word));
  const isUsable =
    hasProgram && right.length > 0 && right.length <= LONGEST_RULE && wrong.length <= LONGEST_RULE;
  return isUsable && wrong.join() !== right.join() && !wrong.some((word) => NOT_REUSABLE.test(word))
    ? { wrong, right }
    : undefined;
}

/** `tool bun run test` with "unknown subcommand 'bun'" is a lesson about `tool bun`. */
function upToTheFault(
  words: string[],
  [finding]: Finding[],
  isRemoved: (word: string) => boolean,
): string[] {
  const quote = finding?.quote ?? '';
  const [first = '', second = ''] = words;
  const isWrapperAtFault =
    errorKind(quote) === 'usage' &&
    isRemoved(first) &&
    !isRemoved(second) &&
    quote.split(/[\s'"`]/).includes(second);
  return isWrapperAtFault ? [first, second] : words;
}

/** Without a scratch path, or the flag that takes it: `-o /tmp/x`. */
function reusable(words: string[]): string[] {
  return words.filter(
    (word, index) =>
      !NOT_REUSABLE.test(word) &&
      !(word.startsWith('-') && NOT_REUSABLE.test(words[index + 1] ?? '')),
  );
}

function adviceFor(wrong: string[], right: string[]): Advice {
  const [from, to, removed] = [wrong, right, without(wrong, right)].map((words) =>
    words.join(' '),
  ) as [string, string, string];
  const flags = without(right, wrong).filter((word) => /^-|=/.test(word));
  const isRemoval = without(right, wrong).length === 0;
  const how = isRemoval ? `run \`${to}\` without \`${removed}\`` : `run \`${to}\`, not \`${from}\``;
  return {
    headline: how,
    rule: `R${how.slice(1)}.`,
    culprits: [
      // A flag that the harness asks for is wanted, and may only lack a plug-in on one machine.
      { text: from, replacement: isRemoval && removed.startsWith('-') ? undefined : to },
      { text: removed, exception: `Exception: ${how}.` },
    ],
    hook: { block: from, unless: flags.length > 0 ? flags : undefined, say: `R${how.slice(1)}.` },
    keywords: isRemoval ? [to, removed] : [to],
    cure: right.find((word) => !wrong.includes(word) && !word.startsWith('-')),
  };
}
