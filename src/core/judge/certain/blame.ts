import { difference, escapeRegExp, uniq } from 'es-toolkit';
import { groupBy } from '../../base/lists.ts';
import { hasWord } from '../../base/text.ts';
import type { Witnesses } from '../../gate/vouching.ts';
import { type Harness, linesIn, type Place, placeOf } from '../../harness/harness.ts';
import { sessionsUnder, writtenAt } from '../../harness/line-age.ts';
import { type Mention, mentionsOf } from '../../harness/mentions.ts';
import type { Certain } from '../../ledger/ledger.ts';
import { type Draft, wait } from '../../ledger/weakness.ts';
import { countSources } from '../../record/occurrence.ts';
import { typedName } from '../../shell/roles.ts';
import { splitCommand } from '../../shell/segments.ts';

// What the instructions say of a command already, and what follows from that.

const DIRECTIVE =
  /\b(?:always|must|should|use|run|prefix|prefer|read|see|reference|call|invoke)\b/i;
const STARTS_COMMAND =
  /(?:^[\s$>*-]*|`|(?:&&|[;|:]|(?:^|[^\w ] ?|\b(?:[Aa]lways|then|to|and) )[Rr]un) )$/;

/** The lines that give `from` as a command. Where code is sure of that, `after` has `to` in its place. A line that bans it is no cause. */
export function blame(from: string, to: string, harness: Harness): (Place & { after?: string })[] {
  const mentions = mentionsOf(from, linesIn(harness.files), harness);
  const causes = mentions.filter((it) => it.stance !== 'bans' && isCause(it, from, to));
  return [...groupBy(causes, placeOf).values()].map((same) => {
    let after = same[0].line.text;
    for (const { offset } of same.toReversed())
      after = after.slice(0, offset) + to + after.slice(offset + from.length);
    return same.every(({ stance }) => stance === 'asks') ? { ...same[0], after } : same[0];
  });
}

/** The first line that asks only for a prefix: "Always prefix commands with `time`". */
export function lineAsking(prefix: string, places: Place[], harness: Harness): Place | undefined {
  return mentionsOf(prefix, places, harness).find(({ line, offset, isWhole, stance }) => {
    const lead = line.text.slice(0, offset);
    const isSentence = line.kind === 'prose' && !line.text.trimEnd().endsWith(':');
    return stance === 'asks' && isWhole && isSentence && lead.endsWith('`') && DIRECTIVE.test(lead);
  });
}

export function noFix(reason: string): Certain {
  return { instead: wait('no fix', reason) };
}

/** The first line that has every keyword as a whole word. */
export function lineWith(keywords: string[], places: Place[]): Place | undefined {
  const words = keywords.map((it) => `(?<![\\w-])${escapeRegExp(it)}(?![\\w-]|:\\w)`);
  return places.find(({ line }) => words.every((it) => new RegExp(it, 'i').test(line.text)));
}

/** The line that speaks against a command, with or without its flags, or that bans its program. */
export function lineBanning(command: string, places: Place[], harness: Harness): Place | undefined {
  const [program = ''] = command.split(' ');
  const name = splitCommand(command).map(typedName)[0] ?? command;
  const forms = difference(uniq([command, name]), [program]);
  const ofCommand = forms.flatMap((it) => mentionsOf(it, places, harness));
  // A program's name is also a word of prose, so only "never use it" and a list of bans count.
  const ofProgram = mentionsOf(program, places, harness).filter((it) =>
    standsAfter(/never|not|n['’]t|avoid|no|instead of|^(?=\W+\w+\W*$)/, program, it),
  );
  return [...ofCommand, ...ofProgram].find(({ stance, isWhole }) => stance === 'bans' && isWhole);
}

/** The line that asks in general for a program or a launcher: "Always use pnpm". */
export function linePreferring(name: string, places: Place[], harness: Harness): Place | undefined {
  const lead = /use[sd]?|prefer|always|only|with|through|manager(?: is)?/;
  const asking = mentionsOf(name, places, harness).filter(({ stance }) => stance === 'asks');
  return asking.find((it) => it.isWhole && standsAfter(lead, name, it));
}

function standsAfter(lead: RegExp, word: string, { sentence }: Mention): boolean {
  const verb = '(?:(?:use|run|call|using)\\W+)?';
  return new RegExp(`(?:${lead.source})\\W+${verb}${escapeRegExp(word)}\\b`, 'i').test(sentence);
}

function isCause({ line, offset, isWhole }: Mention, from: string, to: string): boolean {
  const { text, kind } = line;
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

/** A line counts as ignored only if the mistake went on, in enough sessions, after it was written. Then a hook follows. */
export async function enforcing(place: Place, hook: Draft, witnesses: Witnesses): Promise<Certain> {
  const { record, harness, occurrences } = witnesses;
  const under = new Set((await sessionsUnder(place, record.sessions, harness)).map(({ id }) => id));
  const since = await writtenAt(place, harness);
  const later = occurrences.filter(({ kind, session, at = '' }) =>
    kind === 'ci' ? Date.parse(at) >= since : under.has(session.id),
  );
  const saidAt = { path: place.path, text: place.line.text };
  const why = `Line ${place.line.number} of ${place.path} already says how, and agents ignore it.`;
  if (countSources(later) >= harness.settings.threshold) return { saidAt, draft: { ...hook, why } };
  const reason = `${placeOf(place)} already says how, so another line would not help.`;
  return { saidAt, instead: wait('covered', reason) };
}
