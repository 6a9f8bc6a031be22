import { difference, uniq } from 'es-toolkit';
import { groupBy } from '../../base/lists.ts';
import { escapeRegExp, hasWord } from '../../base/text.ts';
import type { Amendment } from '../../harness/edit.ts';
import type { Harness } from '../../harness/harness.ts';
import { type Mention, mentionsOf } from '../../harness/mentions.ts';
import { type Place, placeOf } from '../../harness/places.ts';
import { typedName } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';

const DIRECTIVE =
  /\b(?:always|must|should|use|run|prefix|prefer|read|see|reference|call|invoke)\b/i;
const STARTS_COMMAND =
  /(?:^[\s$>*-]*|`|(?:&&|[;|:]|(?:^|[^\w ] ?|\b(?:[Aa]lways|then|to|and) )[Rr]un) )$/;

/** A line that names what fails, with its mended text if code is sure of that. */
export type Blamed = Mention & { edit?: Amendment };

/** The lines that give `from` as a command, each with `to` in its place. A line that bans it is no cause. */
export function blame(from: string, to: string, places: Place[], harness: Harness): Blamed[] {
  const mentions = mentionsOf(from, places, harness).filter(
    (it) => it.stance !== 'bans' && isCause(it, from, to),
  );
  return [...groupBy(mentions, placeOf).values()].map((same) => {
    const [{ path, line }] = same;
    const after = same.reduceRight(
      (text, { offset }) => text.slice(0, offset) + to + text.slice(offset + from.length),
      line.text,
    );
    const isSure = same.every(({ stance }) => stance === 'asks');
    return {
      ...same[0],
      edit: isSure
        ? { kind: 'amend', path, line: line.number, before: line.text, after }
        : undefined,
    };
  });
}

/** An exception, on the first line that asks only for a prefix: "Always prefix commands with `time`". */
export function exceptionTo(
  prefix: string,
  exception: string,
  places: Place[],
  harness: Harness,
): Amendment[] {
  if (places.some(({ line }) => line.text.includes(exception))) return [];
  const directives = mentionsOf(prefix, places, harness).filter(
    ({ line: { text, kind }, offset, isWhole, stance }) => {
      const lead = text.slice(0, offset);
      return (
        stance === 'asks' &&
        kind === 'prose' &&
        isWhole &&
        lead.endsWith('`') &&
        DIRECTIVE.test(lead) &&
        !text.trimEnd().endsWith(':')
      );
    },
  );
  return directives.slice(0, 1).map(({ path, line }) => {
    const after = line.text.replace(
      /[.!]?(\s*)$/,
      (end, space: string) => `${end.trim() || '.'} ${exception}${space}`,
    );
    return { kind: 'amend', path, line: line.number, before: line.text, after };
  });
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
  const ofCommand = uniq([command, name])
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
  return uniq([command.split(' ')[0] ?? '', command.split(` ${wrong}`)[0] ?? '']).flatMap((start) =>
    mentionsOf(start, places, harness).filter(
      (it) => it.stance === 'asks' && it.isWhole && standsAfter(lead, start, it),
    ),
  )[0];
}

function standsAfter(lead: RegExp, word: string, { sentence }: Mention): boolean {
  const verb = '(?:(?:use|run|call|using)\\W+)?';
  return new RegExp(`(?:${lead.source})\\W+${verb}${escapeRegExp(word)}\\b`, 'i').test(sentence);
}

function isCause(
  { line: { text, kind }, offset, isWhole }: Mention,
  from: string,
  to: string,
): boolean {
  const lead = text.slice(0, offset);
  // One word in prose names a tool more often than it gives a command.
  const isCommand = kind === 'code' || from.includes(' ') || !isWhole || /\brun `$/i.test(lead);
  return STARTS_COMMAND.test(lead) && isCommand && !isMendedIn(text, from, to);
}

/** The line gives the cure already, which may hold the mistake's words: `git pull --autostash`. */
function isMendedIn(line: string, mistake: string, cure: string): boolean {
  if (cure.includes(mistake))
    return difference(cure.split(' '), mistake.split(' ')).every((word) => hasWord(line, word));
  return hasWord(mistake.includes(cure) ? line.replaceAll(mistake, '') : line, cure);
}
