import { groupBy, type NonEmpty, unique, without } from '../base/lists.ts';
import { hasWord, listed } from '../base/text.ts';
import type { Lesson } from '../causes/agreement.ts';
import { isOption } from '../findings/differences.ts';
import type { FailureFinding } from '../findings/finding.ts';
import { type Advice, asSentence, type Culprit, errorIn, fromRoot, spans } from './advice.ts';

// Advice for a command that worked once its words were changed. It names the difference, or a whole
// command that was seen to work, and never a command that is put together from pieces.

const LONGEST_COMMAND = 80;
// Their options differ between GNU and BSD, so neither form is right on every machine.
const SYSTEM_TOOL =
  /^(?:sed|grep|find|date|stat|xargs|readlink|awk|du|sort|head|tail|cp|ls|cat|ps|tar|base64|mktemp)\b/;
// Unknown skill: commit / Missing script: "lint" / unknown option '--write' / Unknown JSON field: "a"
const UNKNOWN_NAME =
  /\b(?:unknown|unrecognized|invalid|unexpected|no such|missing) (?:\w+ )??((?:sub)?command|flag|option|argument|skill|script|task|target|field)s?:? ["'`]?([\w:.-]*\w)/i;
const ANY_NEGATION = 'no|not|never|without|ignored';

/** `npm` became `pnpm`. Where every failure was `npm test`, the rule is about that alone. */
export function otherCommand(start: string, newStart: string, all: FailureFinding[]): Advice {
  const byStart = groupBy(all, ({ differences: [it] }) => (it?.kind === 'command' ? it.from : ''));
  const nextWords = (byStart.get(start) ?? all).map(({ subject, recovery }) => {
    const next = /^(?: run)? [a-z][\w:./-]*/.exec(subject.split(start)[1] ?? '')?.[0] ?? '';
    return fromRoot(recovery?.subject).includes(newStart + next) ? next : '';
  });
  const isOpenEnded = !start.includes(' ') || start.endsWith(' run');
  const shared = isOpenEnded && unique(nextWords).length === 1 ? nextWords[0] : '';
  const [from, to] = [start + shared, newStart + shared];
  const dropped = from.endsWith(` ${to}`) && from.slice(0, -to.length - 1);
  const headline = `run \`${to}\`${dropped ? ` without \`${dropped}\`` : `, not \`${from}\``}`;

  const culprits: Culprit[] = [...byStart.keys()].map((it) => ({
    text: it + shared,
    replacement: to,
  }));
  if (dropped) culprits.push({ text: dropped, exception: `Exception: ${headline}.` });
  // A line may name a script such as `db:seed` without its runner.
  const [, runner, script] = /^(.+ )(\w+[:_-]\S+)$/.exec(from) ?? [];
  if (runner && script && to.startsWith(runner))
    culprits.push({ text: script, replacement: to.slice(runner.length), beside: script });
  return {
    title: `\`${from}\` fails, and agents retry it as \`${to}\``,
    subject: from,
    headline,
    culprits,
    keywords: dropped ? [to, dropped] : [to],
    warnsOf: { command: from },
    cure: dropped ? undefined : to,
    hook: { block: from, say: asSentence(headline) },
  };
}

/** Flags, variables, operands or a tool's arguments came or went. */
export function otherWords(lessons: NonEmpty<Lesson>, name: string, all: FailureFinding[]): Advice {
  const [{ findings }] = lessons;
  const valuesOf = (kind: string): string[] =>
    lessons.filter((it) => it.difference.kind === kind).map((it) => fromRoot(it.difference.value));
  const [added, removed] = [
    valuesOf('with').map((it) => generalised(it, all)),
    valuesOf('without'),
  ];
  const [gone = ''] = removed;
  const isOnlyDropped = added.length === 0;
  if (isOnlyDropped && (!isOption(gone) || unknownKindOf(gone, findings[0].quote)))
    return refusedWord(name, gone, all);

  // A variable that every failure had may be why it failed: `GOOS=windows`.
  const variables = without(findings[0].subject.match(/\b[A-Z_]+=\w+(?= )/g) ?? [], removed);
  const condition = variables.filter((it) => all.every(({ subject }) => hasWord(subject, it)));
  const pairs = findings.flatMap((it) => wholeRetryOf(it, added) ?? []);
  const whole = findings.every(({ subject }) => subject === pairs[0]?.text) ? pairs[0] : undefined;
  const isTool = findings[0].recovery?.subject === name && !isOption(gone);
  const change = isOnlyDropped
    ? `without ${spans(removed)}`
    : `with ${spans(added)}${gone && `, not ${spans(removed)}`}`;
  const under = condition.length > 0 ? `under ${spans(condition)}, ` : '';
  const headline = whole
    ? `run \`${whole.replacement}\`, not \`${whole.text}\``
    : `${under}${isTool ? 'call' : 'run'} \`${name}\` ${change}`;
  const title = `\`${name}\` fails ${gone ? `with ${spans(removed)}` : `without ${spans(added)}`}`;
  const keywords = [name, ...(isOnlyDropped ? [gone, ANY_NEGATION] : added)];
  const unless = gone ? undefined : added.map((it) => it.replace(/ .*/, ''));
  const warnsOf = { command: name, words: [...condition, ...removed], unless };
  if (SYSTEM_TOOL.test(name)) {
    const hedged = `\`${name}\` differs between GNU and BSD (macOS): where it refuses a call, run it ${change}`;
    return { title, headline: hedged, keywords, warnsOf, isGeneric: true };
  }
  const block = whole?.text ?? [...condition, name, ...removed].join(' ');
  return {
    title,
    subject: whole?.text,
    headline,
    rule:
      isOnlyDropped && !whole
        ? asSentence(`${headline}, which fails with ${errorIn(findings)}`)
        : undefined,
    // A flag that the harness asks for is wanted, and may only lack a plug-in on one machine.
    culprits: [
      ...(isOnlyDropped ? [] : pairs),
      { text: gone, replacement: added[0], beside: name },
    ],
    keywords,
    warnsOf,
    cure: whole?.replacement,
    hook: isTool ? undefined : { block, unless, say: asSentence(headline) },
  };
}

/** A flag whose value differs from task to task: `--package <Core or UI>`. */
function generalised(added: string, all: FailureFinding[]): string {
  const flag = /^-\S+ /.exec(added)?.[0];
  const given = all
    .flatMap(({ differences }) => differences)
    .flatMap((it) =>
      flag && it.kind === 'with' && it.value.startsWith(flag) ? it.value.slice(flag.length) : [],
    );
  const values = unique(given).sort().slice(0, 3);
  return values.length > 1 ? `${flag}<${listed(values, 'disjunction')}>` : added;
}

/** A word that a command refuses, where nothing shows what should stand in its place. */
export function refusedWord(name: string, word: string, findings: FailureFinding[]): Advice {
  const what = unknownKindOf(word, findings[0]?.quote ?? '');
  const owner = name.replace(` ${word}`, '');
  const lack = `${what === 'skill' ? 'there is' : `\`${owner}\` has`} no \`${word}\` ${isOption(word) ? 'flag' : what}`;
  const headline = what ? lack : `\`${owner}\` refuses \`${word}\``;
  return {
    title: asSentence(headline).slice(0, -1),
    headline,
    rule: what ? undefined : `${headline}: ${errorIn(findings, 200)}.`,
    culprits: [{ text: word, beside: owner }],
    keywords: [word, ANY_NEGATION],
    warnsOf: { command: name, words: [word] },
  };
}

/** What an error says that a word is not: a `flag`, a `script`, a `skill`. */
export function unknownKindOf(word: string, error: string): string | undefined {
  const [, kind, named] = UNKNOWN_NAME.exec(error) ?? [];
  return named === word ? kind?.toLowerCase() : undefined;
}

/** The command that failed and the one that worked, if the second is short and has only gained `added`. */
function wholeRetryOf(
  { subject, recovery }: FailureFinding,
  added: string[],
): { text: string; replacement: string } | undefined {
  const replacement = fromRoot(recovery?.subject);
  const others = without(replacement.split(' '), `${subject} -- ${added.join(' ')}`.split(' '));
  const isFit =
    replacement !== subject && replacement.length <= LONGEST_COMMAND && others.length === 0;
  return isFit ? { text: subject, replacement } : undefined;
}
