import { posix } from 'node:path';
import { uniq, uniqBy } from 'es-toolkit';
import { scriptCallIn } from '../harness/dead-scripts.ts';
import { foldersNamedIn } from '../harness/folders.ts';
import type { Harness } from '../harness/harness.ts';
import { rulesIn } from '../harness/hook-edit.ts';
import { textsLoadedBy } from '../harness/loading.ts';
import { mentionsOf } from '../harness/mentions.ts';
import { linesIn, type Place, placeOf } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import { fires } from '../harness/rule-examples.ts';
import { code } from '../report/quoting.ts';
import type { Session } from '../sessions/session.ts';
import { agentsIn } from './instructions.ts';

// Only sentences with no condition are compared. They include those that a certain change adds.

/** A line is for or against a command or a path. `how` narrows that: "with `--ci`", "from `web`". */
type Claim = { place: Place; subject: string; how?: string; isFor: boolean; scope: string };

const BANS = [
  /^(?:never|do not|don['’]t|(?:you )?must not) (?:run|use|call) `([^`]+)`(?:$|: )/i,
  /^(?:(?:always )?(?:run|use|call)|the file is) `[^`]+`,? (?:not|never|instead of|rather than) `([^`]+)`(?:$|: )/i,
];
const DEMAND =
  /^(?:(?:after editing, |always |(?:you )?must )?(?:run|use|call)|the file is) `([^`]+)`/i;
const LABELLED = /^(?:[\w ]{1,20}: )?`([^`]+)`(?:$|:| [-–—] )/;
const OPTION =
  /^(?:always )?(?:run|call) `([^`]+)` (with|without) `([^`]+)`(?:, not `([^`]+)`)?(?:$|, which)/i;
const FOLDER =
  /^(?:always )?run `([^`]+)` (?:from|in) (the root|`[^`]+`)(?:, not from the root)?$/i;
const ORDERED = /^(?:after editing, |always )?run `([^`]+)` before `([^`]+)`$/i;
const CONDITION = /\b(?:if|when|unless|only|except|on|in|inside)\b/i;

export function contradictoryRules(sessions: Session[], harness: Harness): string[] {
  const together = [
    ...agentsIn(sessions, harness).map((format) => [...textsLoadedBy([format], harness).keys()]),
    // A nested file may overrule the root's, but not itself.
    ...[...harness.files.keys()].map((path) => [path]),
  ];
  const all = linesIn(harness.files).flatMap((place) => claimsIn(place, harness));
  const found = together.flatMap((paths) => {
    const claims = all.filter(({ place }) => paths.includes(place.path));
    return claims.flatMap((one) => {
      const other = claims.find((it) => contradicts(one, it));
      return other ? { one, other } : [];
    });
  });
  const pairs = uniqBy(found, ({ one, other }) => [where(one), where(other)].sort().join()).map(
    ({ one, other }) =>
      one.isFor
        ? `${where(one)} asks for ${what(one)}, and ${where(other)} for ${what(other)}.`
        : `${where(one)} forbids ${what(one)}, and ${where(other)} asks for it.`,
  );
  return uniq([...pairs, ...blockedDemands(all, harness)]);
}

const where = ({ place }: Claim): string => code(placeOf(place));

function what({ subject, how }: Claim): string {
  const [, word, value = ''] = /^(\w+) (.*)$/.exec(how ?? '') ?? [];
  return word
    ? `${code(subject)} ${word} ${value === '.' ? 'the root' : code(value)}`
    : code(subject);
}

function contradicts(one: Claim, other: Claim): boolean {
  if (!other.isFor || one.place === other.place || one.scope !== other.scope) return false;
  const isSame = plain(one.subject) === plain(other.subject);
  if (one.isFor)
    return (
      isSame && one.how !== other.how && [one, other].every((it) => it.how?.startsWith('from '))
    );
  if (one.how) {
    const spelledOut = `${one.subject} ${one.how.replace(/^with /, '')}`;
    return (isSame && one.how === other.how) || plain(spelledOut) === plain(other.subject);
  }
  // A command that is asked for in one folder is an exception to its ban.
  if (/^from (?!\.$)/.test(other.how ?? '')) return false;
  // "Use `pnpm`, not `npm`" is against `npm test`, but not against `npm install -g pnpm`.
  return isSame || scriptCallIn(other.subject)?.runner === one.subject;
}

function plain(command: string): string {
  return command.replace(/^(npm|pnpm|yarn) run /, '$1 ');
}

function claimsIn(place: Place, harness: Harness): Claim[] {
  const { kind, text } = place.line;
  const sentences =
    kind === 'code'
      ? [`\`${text.replace(/\s#.*/, '').trim()}\``]
      : text.replace(/^[\s*\d.+-]*|\*\*/g, '').split(/(?<!e\.g)[.!](?: |$)/);
  return sentences.flatMap((sentence) => {
    const [first] = codeSpansIn(sentence);
    const claims =
      first && !(kind === 'code' && !scriptCallIn(first)) ? readSentence(sentence.trim()) : [];
    const [mention] = claims.length > 0 ? mentionsOf(first ?? '', [place], harness) : [];
    if (!mention || (mention.stance !== 'asks' && claims.every((it) => it.isFor))) return [];
    // A heading or an introduction may limit its lines to one package or one case.
    const frames = mention.frames.map((it) => it.replace(/^#+ /, ''));
    const folders = frames.flatMap((it) =>
      foldersNamedIn(`in ${it.toLowerCase()}`, posix.dirname(place.path), harness),
    );
    const scope = [...folders, ...frames.filter((it) => CONDITION.test(it))].join();
    return claims.map((it) => ({ ...it, place, scope }));
  });
}

function readSentence(sentence: string): Pick<Claim, 'subject' | 'how' | 'isFor'>[] {
  const [, command, word, option, replaced] = OPTION.exec(sentence) ?? [];
  if (command) {
    const claim = { subject: command, how: `with ${option}`, isFor: word === 'with' };
    return replaced ? [claim, { ...claim, how: `with ${replaced}`, isFor: false }] : [claim];
  }
  const [, placed, folder = ''] = FOLDER.exec(sentence) ?? [];
  if (placed) {
    const name = folder === 'the root' ? '.' : posix.join(folder.slice(1, -1), '.');
    return [{ subject: placed, how: `from ${name}`, isFor: true }];
  }
  const [, earlier, later] = ORDERED.exec(sentence) ?? [];
  if (earlier && later)
    return [
      { subject: earlier, how: `before ${later}`, isFor: true },
      { subject: later, how: `before ${earlier}`, isFor: false },
    ];
  const banned = BANS.flatMap((it) => it.exec(sentence)?.[1] ?? []);
  const isConditional = CONDITION.test(sentence.replace(/`[^`]+`/g, ''));
  const asked = isConditional ? undefined : (DEMAND.exec(sentence) ?? LABELLED.exec(sentence))?.[1];
  return [
    ...banned.map((subject) => ({ subject, isFor: false })),
    ...(asked ? [{ subject: asked, isFor: true }] : []),
  ];
}

/** Lines that ask for a command which a hook rule stops. */
function blockedDemands(claims: Claim[], harness: Harness): string[] {
  const rules = rulesIn(harness);
  return claims
    .filter(({ isFor, how }) => isFor && !how?.startsWith('with '))
    .flatMap((claim) => {
      const rule = rules.find((it) => 'block' in it && fires(it, claim.subject));
      if (!rule) return [];
      return `${where(claim)} asks for ${code(claim.subject)}, and the hook rule ${code(rule.id)} blocks it.`;
    });
}
