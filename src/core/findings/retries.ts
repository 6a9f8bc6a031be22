import { distance } from 'fastest-levenshtein';
import { without } from '../base/lists.ts';
import { hasWord } from '../base/text.ts';
import { errorKind } from '../sessions/error-lines.ts';
import { signatureOf } from '../sessions/signature.ts';
import type { Step } from '../sessions/steps.ts';
import { behindLaunchers, type Invocation } from '../shell/launchers.ts';
import { checkTopic, isProbe, isSifting, isSignedBy, isViewer, nameOf } from '../shell/roles.ts';
import type { Segment } from '../shell/segments.ts';
import { type Failure, namesATypedWord } from './failures.ts';

/** Programs that do one another's job. */
const FAMILIES = [/^(?:npm|pnpm|yarn|bun)$/, /^(?:pip[\d.]*|uv|poetry)$/, /^(?:docker|podman)/];
const TESTS = /\w*tests?|jest|mocha|rspec/;
const RUNS_ALL_CHECKS = /^(?:check|verify|validate|ci)$/;

/** A later try at the job of a segment that failed, which got past its error. */
export type Retry = {
  step: Step;
  before: Segment;
  after: Segment;
  /** The calls between the two. */
  between: Step[];
};

export function retryOf(failure: Failure): Retry | undefined {
  const gap = ({ before, after }: Pick<Retry, 'before' | 'after'>): number =>
    without(before.words, after.words).length + without(after.words, before.words).length;
  for (const [index, step] of failure.later.entries()) {
    const [closest] = failure.suspects
      .flatMap((before) => step.segments.map((after) => ({ before, after })))
      .filter(({ before, after }) => !isProbe(after) && isSameJob(before, after, failure))
      .sort((a, b) => gap(a) - gap(b));
    if (closest && hasGotPast(failure, step))
      return { ...closest, step, between: failure.later.slice(0, index) };
  }
  return undefined;
}

export function isEdit({ call, segments }: Step): boolean {
  const editsInPlace = segments.some(
    ({ program, args }) => /^(?:sed|perl)$/.test(program) && args.some((arg) => /^-\w*i/.test(arg)),
  );
  return call.kind === 'edit' || editsInPlace || /\b(?:cat|tee)\b[^\n]*<</.test(call.command ?? '');
}

export function isSameFamily(a: string, b: string): boolean {
  return FAMILIES.some((family) => family.test(a) && family.test(b));
}

export function isSimilar(a: string, b: string): boolean {
  return a.length < 200 && distance(a, b) <= Math.min(2, Math.floor(a.length / 3));
}

/** `npm run test`, then `npm run lint`, is one word apart but another job. So is `cat` of the same file. */
function isSameJob(before: Segment, after: Segment, failure: Failure): boolean {
  const { call, error, isReport } = failure;
  if (after.isFilter !== before.isFilter) return false;
  const [was, now] = [behindLaunchers(before), behindLaunchers(after)];
  const [oldName, newName] = [nameOf(before), nameOf(after)];
  const operand = was.args.find((arg) => !arg.startsWith('-'));
  const hasSameOperand = operand === undefined || now.args.includes(operand);
  if (oldName === newName)
    return (
      oldName.includes(' ') ||
      hasSameOperand ||
      (failure.kind === 'usage' && isSignedBy([was], error))
    );
  if (isViewer(after) && now.program !== was.program) return false;

  // One command is the other behind a wrapper or in a container.
  const holds = (outer: Invocation, name: string): boolean =>
    ` ${outer.args.slice(0, 10).join(' ')} `.includes(` ${name} `);
  const [oldRest, newRest] = [without(before.args, after.args), without(after.args, before.args)];
  if (
    holds(after, oldName) &&
    oldRest.length === 0 &&
    !/^(?:install|add|help)$/.test(newRest[0] ?? '')
  )
    return true;
  // A flag before the subcommand hides its name: `mvn -f api/pom.xml test`.
  if (
    was.program === now.program &&
    oldRest.length === 0 &&
    newRest[0]?.startsWith('-') &&
    !isReport
  )
    return true;
  if (holds(before, newName) && newRest.length === 0) return true;

  const topic = checkTopic(before);
  const isSameTopic = topic?.replace(TESTS, 'test') === checkTopic(after)?.replace(TESTS, 'test');
  const sharesFile = was.args.some((arg) => /\w\.\w+$/.test(arg) && now.args.includes(arg));
  if (topic && isSameTopic && sharesFile) return true;
  const isOffered = (word: string): boolean => !isReport && hasWord(call.output ?? '', word);
  if (was.program !== now.program) {
    const isSibling =
      now.program.startsWith(was.program) ||
      was.program.startsWith(now.program) ||
      isSameFamily(was.program, now.program);
    const isStandIn =
      isOffered(now.program) ||
      (!isReport && hasWord(error, was.program) && oldRest.length === 0 && was.args.length > 0);
    return (
      isSameTopic &&
      (isSibling || isStandIn) &&
      oldRest.length + newRest.length <= 3 &&
      (hasSameOperand || operand === 'run')
    );
  }
  const [old = '', name = ''] = [oldName, newName].map((it) => it.split(' ').at(-1));
  const [oldParts = [], newParts = []] = [old, name].map((it) =>
    it.toLowerCase() === it ? [it] : it.split(/(?=[A-Z])/),
  );
  const isRenamed =
    old !== name &&
    isSameTopic &&
    (oldParts.every((it) => name.includes(it)) || newParts.every((it) => old.includes(it)));
  return (
    oldName.replace(' run ', ' ') === newName.replace(/ (?:run|task) /, ' ') ||
    (!isReport && old !== name && isSimilar(old, name)) ||
    (hasWord(error, old) &&
      namesATypedWord(error, failure) &&
      !isReport &&
      (isRenamed || isOffered(name) || Boolean(topic && RUNS_ALL_CHECKS.test(name))))
  );
}

function hasGotPast(failure: Failure, { call, errors, hasFailed, segments }: Step): boolean {
  const signature = signatureOf(failure.error);
  const lines = [...errors, ...(call.output ?? '').split('\n')];
  if (signature && lines.some((line) => signatureOf(line.trim()) === signature)) return false;
  // Searching a red check's output hides its faults and cures none.
  if (failure.isReport && segments.some(isSifting) && call.command !== failure.call.command)
    return false;
  if (!hasFailed) return call.outcome !== 'interrupted' && call.resultLine !== undefined;
  // Another error is progress only if the first was a refusal, and the second is of another kind.
  const kinds = errors.map(errorKind);
  return (
    !failure.isReport &&
    failure.kind !== 'summary' &&
    call.outcome !== 'denied' &&
    kinds.length > 0 &&
    !kinds.includes('usage') &&
    !kinds.includes(failure.kind)
  );
}
