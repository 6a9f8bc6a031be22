import { type Call, callsOf, type Session } from '../../evidence/session.ts';
import type { NonEmpty } from '../../lists.ts';
import { splitCommand } from '../../shell.ts';
import type { Detector, Diagnosis } from '../detector.ts';
import { type Finding, originOf } from '../finding.ts';

const CALLS_TO_RECOVER = 3;
const MOST_CHANGED_WORDS = 2;

/** A command fails, and a near-identical one then works. */
export const rewrittenCommand: Detector = { name: 'rewritten-command', detect, diagnose };

function detect(session: Session): Finding[] {
  const calls = callsOf(session);
  return calls.flatMap((call, index) => {
    const error = errorOf(call);
    if (!error) return [];
    for (const next of calls.slice(index + 1, index + 1 + CALLS_TO_RECOVER)) {
      // After an edit, the edit is the likelier cure.
      if (next.kind === 'edit') break;
      const rewrite =
        !next.errors.includes(error) && next.outcome === 'ok' && rewriteOf(call, next);
      if (!rewrite) continue;
      const { before, after } = rewrite;
      const { removed, added } = difference(before, after);
      return {
        foundBy: rewrittenCommand.name,
        cause: JSON.stringify([without(before, removed)[0], removed, added]),
        description: `\`${before.join(' ')}\` fails, and \`${after.join(' ')}\` works`,
        severity: 'moderate',
        session: originOf(session),
        line: call.resultLine ?? call.line,
        at: call.at,
        callId: call.id,
        quote: error,
        speaker: 'tool',
        subject: before.join(' '),
        recovery: { line: next.line, subject: after.join(' ') },
        wastedCalls: 1,
      };
    }
    return [];
  });
}

function errorOf(call: Call): string | undefined {
  const isPiped = splitCommand(call.command ?? '').some(({ isFilter }) => isFilter);
  return call.outcome === 'failed' || isPiped ? call.errors[0] : undefined;
}

function rewriteOf(failed: Call, next: Call): { before: string[]; after: string[] } | undefined {
  for (const before of commandsOf(failed)) {
    for (const after of commandsOf(next)) {
      const { removed, added } = difference(before, after);
      const changed = removed.length + added.length;
      const isNear = changed <= MOST_CHANGED_WORDS && removed.length * 2 <= before.length;
      // `npm run test`, then `npm run lint`, is another job and not another try.
      const isSameJob = removed.every((word) => word === before[0] || word.startsWith('-'));
      if (changed > 0 && isNear && isSameJob) return { before, after };
    }
  }
  return undefined;
}

function diagnose(findings: NonEmpty<Finding>): Diagnosis {
  const wrong = sharedWords(findings.map(({ subject }) => subject ?? ''));
  const right = sharedWords(findings.map(({ recovery }) => recovery?.subject ?? ''));
  const { removed, added } = difference(wrong, right);
  const isRemoval = added.length === 0;
  // `rtk bun run test` fails for its first two words, so the rule is about those.
  const length = isRemoval ? wrong.indexOf(removed.at(-1) ?? '') + 2 : wrong.length;
  const subject = wrong.slice(0, length).join(' ');
  const cure = (isRemoval ? without(wrong.slice(0, length), removed) : right).join(' ');
  const how = isRemoval
    ? `\`${cure}\` without \`${removed.join(' ')}\``
    : `\`${cure}\`, not \`${subject}\``;
  return {
    title: `\`${subject}\` fails, and \`${cure}\` works`,
    subject,
    advice: {
      headline: `run ${how}`,
      rule: `Run ${how}.`,
      culprits: [
        { text: subject, replacement: cure },
        { text: removed.join(' '), exception: `Exception: run ${how}.` },
      ],
    },
  };
}

function commandsOf({ command = '' }: Call): string[][] {
  return splitCommand(command).flatMap(({ words, isFilter }) => (isFilter ? [] : [words]));
}

function sharedWords(commands: string[]): string[] {
  const [first = [], ...others] = commands.map((command) => command.split(' '));
  return first.filter((word) => others.every((words) => words.includes(word)));
}

function difference(before: string[], after: string[]): { removed: string[]; added: string[] } {
  return { removed: without(before, after), added: without(after, before) };
}

function without(words: string[], others: string[]): string[] {
  return words.filter((word) => !others.includes(word));
}
