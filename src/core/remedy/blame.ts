import { unique, uniqueBy, without } from '../base/lists.ts';
import { escapeRegExp, hasWord } from '../base/text.ts';
import type { LineEdit } from '../harness/edit.ts';
import type { Harness } from '../harness/harness.ts';
import { type Mention, mentionsOf } from '../harness/mentions.ts';
import { type Place, placeOf } from '../harness/places.ts';
import { typedName } from '../shell/roles.ts';
import { splitCommand } from '../shell/segments.ts';
import type { Culprit } from './advice.ts';

const DIRECTIVE =
  /\b(?:always|must|should|use|run|prefix|prefer|read|see|reference|call|invoke)\b/i;
const STARTS_COMMAND =
  /(?:^[\s$>*-]*|`|(?:&&|[;|:]|(?:^|[^\w ] ?|\b(?:[Aa]lways|then|to|and) )[Rr]un) )$/;

/** A line that names what fails, with its mended text if code is sure of that. */
export type Blamed = Mention & { edit?: LineEdit };

/** The lines that name what fails, the likeliest cause first. A line that bans it is no cause. */
export function blame(culprits: Culprit[], places: Place[], harness: Harness): Blamed[] {
  // An exception needs stating once, however many lines give the general rule.
  const isStated = (it: Culprit): boolean =>
    'exception' in it && places.some(({ line }) => line.text.includes(it.exception));
  const blamed = culprits
    .filter((it) => !isStated(it))
    .flatMap((culprit) =>
      mentionsOf(culprit.text, places, harness)
        .filter((mention) => mention.stance !== 'bans' && isCause(mention, culprit))
        .map((mention) => {
          const { path, line, stance } = mention;
          const after = stance === 'asks' && mended(mention, culprit);
          const edit = { kind: 'amend', path, line: line.number, before: line.text } as const;
          return { ...mention, edit: after ? { ...edit, after } : undefined };
        }),
    );
  return uniqueBy(blamed, placeOf).sort((a, b) => doubt(a) - doubt(b));
}

/** The first line that has every keyword as a whole word. `a|b` stands for either. */
export function lineWith(keywords: string[], places: Place[]): Place | undefined {
  const patterns = keywords.map((keyword) => {
    const choices = keyword.split('|').map(escapeRegExp).join('|');
    return new RegExp(`(?<![\\w-])(?:${choices})(?![\\w-]|:\\w)`, 'i');
  });
  return places.find(({ line }) => patterns.every((pattern) => pattern.test(line.text)));
}

/** The line that speaks against a command, with or without its flags, or that bans its program. */
export function lineBanning(command: string, places: Place[], harness: Harness): Place | undefined {
  const [program = ''] = command.split(' ');
  const name = splitCommand(command).map(typedName)[0] ?? command;
  const ofCommand = unique([command, name])
    .filter((it) => it !== program)
    .flatMap((it) => mentionsOf(it, places, harness));
  // A program's name is also a word of prose, so only "never use it" and a list of bans count.
  const ofProgram = mentionsOf(program, places, harness).filter((it) =>
    standsAfter(/never|not|n['’]t|avoid|no|instead of|^(?=\W+\w+\W*$)/, program, it),
  );
  return [...ofCommand, ...ofProgram].find(({ stance, isWhole }) => stance === 'bans' && isWhole);
}

/** The line that asks in general for the program or launcher that replaces `wrong`: "Always use pnpm". */
export function linePreferring(
  command: string,
  wrong: string,
  places: Place[],
  harness: Harness,
): Place | undefined {
  const lead = /use[sd]?|prefer|always|only|with|through|manager(?: is)?/;
  return unique([command.split(' ')[0] ?? '', command.split(` ${wrong}`)[0] ?? '']).flatMap(
    (start) =>
      mentionsOf(start, places, harness).filter(
        (it) => it.stance === 'asks' && it.isWhole && standsAfter(lead, start, it),
      ),
  )[0];
}

function standsAfter(lead: RegExp, word: string, { sentence }: Mention): boolean {
  const verb = '(?:(?:use|run|call|using)\\W+)?';
  return new RegExp(`(?:${lead.source})\\W+${verb}${escapeRegExp(word)}\\b`, 'i').test(sentence);
}

/** A directive in prose, then a code example, then a passing mention. People's lines before a tool's. */
function doubt({ line: { kind, text, generatedBlock, isLocked }, edit }: Blamed): number {
  const form = kind === 'code' ? 1 : DIRECTIVE.test(text.split('`')[0] ?? '') ? 0 : 2;
  return (edit ? 0 : 6) + form * 2 + (generatedBlock || isLocked ? 1 : 0);
}

function isCause({ line: { text, kind }, offset, isWhole }: Mention, culprit: Culprit): boolean {
  const lead = text.slice(0, offset);
  if ('exception' in culprit)
    return (
      kind === 'prose' &&
      isWhole &&
      lead.endsWith('`') &&
      DIRECTIVE.test(lead) &&
      !text.trimEnd().endsWith(':')
    );
  const { replacement, beside, mustInstruct } = culprit;
  if (replacement && isMendedIn(text, culprit.text, replacement)) return false;
  if (mustInstruct && kind === 'prose' && !DIRECTIVE.test(lead)) return false;
  if (beside) return hasWord(text, beside);
  const isPath = !culprit.text.includes(' ') && /[./]/.test(culprit.text);
  // One word in prose names a tool more often than it gives a command.
  const isCommand =
    STARTS_COMMAND.test(lead) &&
    (kind === 'code' || culprit.text.includes(' ') || !isWhole || /\brun `$/i.test(lead));
  return isPath || isCommand;
}

/** The line gives the cure already, which may hold the mistake's words: `git pull --autostash`. */
function isMendedIn(line: string, mistake: string, cure: string): boolean {
  if (cure.includes(mistake))
    return without(cure.split(' '), mistake.split(' ')).every((word) => hasWord(line, word));
  return hasWord(mistake.includes(cure) ? line.replaceAll(mistake, '') : line, cure);
}

function mended({ line: { text }, offset }: Mention, culprit: Culprit): string | undefined {
  if ('exception' in culprit)
    return text.replace(
      /[.!]?(\s*)$/,
      (end, space: string) => `${end.trim() || '.'} ${culprit.exception}${space}`,
    );
  const { replacement } = culprit;
  return (
    replacement && text.slice(0, offset) + replacement + text.slice(offset + culprit.text.length)
  );
}
