import { posix } from 'node:path';
import { escapeRegExp, uniq } from 'es-toolkit';
import { offsetsOfWord } from '../base/text.ts';
import { type Harness, hasPath, isInside, layoutOf, type Place } from './harness.ts';
import { codeSpansIn, type Line, outline } from './outline.ts';
import { isDefined } from './scripts.ts';

// What a line means depends on what surrounds it: its paragraph, heading, list, table or fence.

/** A place where an instruction file names a command. */
export type Mention = Place & {
  offset: number;
  /** `unclear`: there is a negation nearby, and code cannot be sure what it applies to. */
  stance: 'asks' | 'bans' | 'unclear';
  /** Nothing else is part of the command: `pnpm`, but not the `pnpm` of `pnpm dev`. */
  isWhole: boolean;
  /** The sentence that holds it, as far as its line goes. */
  sentence: string;
} & Surroundings;

type Surroundings = {
  /** The earlier lines of its paragraph. */
  lead: string;
  /** The lines that it stands under, nearest first: a list's introduction, a column's title, the headings. */
  frames: string[];
};

const NEGATIONS = `never not avoid without instead.of rather.than cannot nie niemals nicht kein\\w* statt jamais pas
  nunca não non evit\\w+ nooit niet не нельзя никогда no.longer under.no stop(?=.(?:us|runn|call)ing)`;
const NEGATION = new RegExp(
  `(?<![\\p{L}-])(?:${NEGATIONS.split(/\s+/).join('|')}|no(?= use| run| ejecut| \`|:| ?$))(?![\\p{L}-])|n['’]?ts?\\b(?<=(?:do|does|is|wo|ca|must|should)n['’]?ts?)|不要|禁止|请勿|ない|ません|~~`,
  'giu',
);
const DISAPPROVAL =
  /\b(?:wrong|bad|incorrect|broken|fails|hangs|forbidden|banned|prohibited|disallowed|deprecated|insufficient|anti-?patterns?|mistakes|pitfalls|obsolete|verboten|falsch|interdit\w*|prohibid\w+)\b|[❌🚫⛔✗✘👎]/giu;
// These turn a sentence round again: "Do not guess: run `x`", "don't forget `x`", "❌ `a` ✅ `x`"
const APPROVAL =
  /(?<!\b(?:not|never|n['’]t)(?:, [^,]*)? ?)[,:;—–-] *(?:always |but |so |just )?(?:use|run|call|prefer)\b|\bforget\b|[✅✔✓👍]/giu;
// In a sentence without one of these, code would not recognise a negation either.
const UNDERSTOOD =
  /\b(?:runs?|use|the|to|with|for|in|is|are|and|before|after|via|see|read|always|of|from|\w*führe\w*|exécut\w+|lance\w*|e[jx]ecut\w+)\b|运行|実行/i;
export const ITEM = /^\s*(?:[-*+]|\d+[.)]) |^\s*\|/;
// `scripts/seed.py`, `./dist/` or `go.mod`, but not "e.g."
const PATH = /(?<![\w/.:-])(?:[\w.*-]+\/[\w.*/-]*[\w*/]|[\w.-]+\/|[\w-]{2,}\.[a-z]\w{1,4}\b)/g;

const NEAR_WORDS = 3;

export function mentionsOf(text: string, places: Place[], harness: Harness): Mention[] {
  return places.flatMap((it) =>
    offsetsOfWord(it.line.text, text).map((at) => mentionAt(text, at, it, harness)),
  );
}

export function mentionAt(text: string, offset: number, place: Place, harness: Harness): Mention {
  const { lead, frames } = surroundingsOf(place, harness, offset);
  const head = place.line.text.slice(0, offset);
  const tail = place.line.text.slice(offset + text.length);
  const isInCode = place.line.kind === 'code' || head.split('`').length % 2 === 0;
  const rest = isInCode ? tail.replace(/^[^`#]*`?/, '') : tail;
  const stance = stanceIn(`${lead} ${head}`, rest, frames);
  const sentence = `${lead} ${head}`.split(/[.!?] /).at(-1) + text + tail.split(/[.!?] /)[0];
  const isWhole = !isInCode || /^(?: +-\S+)* *(?:`|#|$)/.test(tail);
  return { ...place, offset, stance, sentence, lead, frames, isWhole };
}

/** Whether a line is about a package that holds none of `folders`. */
export function isAboutAnotherPackage(place: Place, folders: string[], harness: Harness): boolean {
  const { lead, frames } = surroundingsOf(place, harness, 0);
  const text = [lead, place.line.text, ...frames].join('\n');
  const isNamed = (folder: string): boolean =>
    posix.dirname(place.path) === folder ||
    new RegExp(
      `(?<![\\w-])${escapeRegExp(folder)}/(?!\\w)|(?:cd |\`|^#.* |\\b[Ii]n (?:the )?)${escapeRegExp(folder)}(?![\\w/-])`,
      'im',
    ).test(text);
  const named = [...layoutOf(harness.tree).packages].filter(
    (it) => it !== '.' && (text + place.path).includes(it) && isNamed(it),
  );
  return named.length > 0 && !named.some((it) => folders.some((own) => isInside(own, it)));
}

/** `head` and `rest` are what stands before and after a command. */
export function stanceIn(head: string, rest: string, frames: string[]): Mention['stance'] {
  const prose = (text: string): string => text.replace(/`[^`]*`/g, '``').replace(/[*_]/g, '');
  const sentence = prose(head).replace(/^[^]*(?:[.!?] |\|)/, '');
  const endOfLast = (pattern: RegExp): number =>
    Math.max(-1, ...[...sentence.matchAll(pattern)].map((it) => it.index + it[0].length));
  const against = Math.max(endOfLast(NEGATION), endOfLast(DISAPPROVAL));
  if (against > endOfLast(APPROVAL)) {
    const distance = sentence.slice(against).match(/\p{L}+/gu)?.length ?? 0;
    const isDoubled = (sentence.match(NEGATION)?.length ?? 0) > 1;
    return distance <= NEAR_WORDS && !isDoubled ? 'bans' : 'unclear';
  }
  // "`x` is not enough", but not "`x`, not `y`" or "`x` runs the tests and does not build"
  const [clause = ''] = prose(rest).split(/[,;.(]|`|\b(?:instead|rather|without|before|if|and)\b/);
  const nextWords = clause.trim().split(/\s+/, NEAR_WORDS + 2);
  if (isAgainst(nextWords.join(' '))) return 'bans';
  const [ending = ''] = prose(rest).split(
    /[.!?;] |, (?:not|never)\b|\b(?:if|when|unless|until|to|for)\b/,
  );
  // "`x` and `y` are forbidden", but not "Run `x` and fix what fails"
  const isCondemned = ending.search(DISAPPROVAL) !== -1 && !/\b(?:run|use)\b/i.test(sentence);
  if (isCondemned || /\bif you (?:run|use|call)\W*$/i.test(sentence)) return 'unclear';
  // A label or a description says what the command is for: "Tests: `x`", "`x` - the unit tests"
  const isListed = !/\p{L}[^:]*$/u.test(sentence) && !/^ ?\p{L}/u.test(ending);
  if (!isListed && !UNDERSTOOD.test(`${sentence} ${prose(rest)}`)) return 'unclear';
  if (endOfLast(APPROVAL) !== -1) return 'asks';
  // The nearest frame that takes a side decides. "Dos and don'ts" takes both.
  const frame = frames
    .map(prose)
    .find((it) => isAgainst(it) || /[✅✔✓👍]|\b(?:good|correct|right|instead)\b/iu.test(it));
  if (!frame || !isAgainst(frame)) return 'asks';
  return /\band\b|&|\//.test(frame) || frame.split(' ').length > 8 ? 'unclear' : 'bans';
}

function isAgainst(text: string): boolean {
  return text.search(NEGATION) !== -1 || text.search(DISAPPROVAL) !== -1;
}

function surroundingsOf({ path, line }: Place, { files }: Harness, offset: number): Surroundings {
  const above = outline(files.get(path) ?? '').slice(0, line.number - 1);
  let [first, lead] = [line, ''];
  const frames: string[] = [];
  const climb = (holds: (previous: Line) => boolean): Line[] =>
    above.splice(above.findLastIndex((it) => !holds(it)) + 1);

  if (line.kind === 'code') {
    const fence = climb(({ kind }) => kind === 'code');
    const comment = fence.findLast(({ text }) => /^\s*(?:#|\/\/)/.test(text));
    const others = fence.filter(({ text }) => /^\s*(?:cd |```\S* )/.test(text));
    frames.push(...[comment ?? [], others].flat().map(({ text }) => text.replaceAll('`', '')));
  } else if (line.text.trimStart().startsWith('|')) {
    const [header] = climb(({ text }) => text.trimStart().startsWith('|'));
    frames.push(header?.text.split('|')[line.text.slice(0, offset).split('|').length - 1] ?? '');
  } else {
    while (!ITEM.test(first.text) && above.at(-1)?.kind === 'prose' && above.at(-1)?.text.trim()) {
      first = above.pop() ?? first;
      lead = `${first.text.trim()} ${lead}`;
    }
  }
  // The line that introduces a list, a table or a fence: its parent item, or the text just before it
  const indent = first.text.search(/\S/);
  if (line.kind === 'code' || ITEM.test(first.text)) {
    const isSibling = ({ text }: Line): boolean =>
      line.kind !== 'code' && text.search(/\S/) >= indent + Number(!ITEM.test(text));
    const intro = above.findLast((it) => it.text.trim() && !isSibling(it));
    if (intro?.kind === 'prose') frames.push(intro.text.split(/[.!?] /).at(-1) ?? '');
  }
  let depth = Infinity;
  for (const { text } of above.filter(({ kind }) => kind === 'heading').reverse()) {
    const level = /^#*/.exec(text)?.[0].length ?? 0;
    if (level < depth) frames.push(text);
    depth = Math.min(depth, level);
  }
  return { lead, frames };
}

/** The commands and paths that a text names, whether or not they exist. */
export function namesIn(text: string): string[] {
  return uniq([...codeSpansIn(text), ...(text.replace(/`[^`]+`/g, ' ').match(PATH) ?? [])]);
}

/** The names in a text that may be scripts, files or folders of the repository. */
export function referencesIn(text: string): string[] {
  const scripts = codeSpansIn(text).flatMap(
    (span) => /^(?:(?:npm|pnpm|yarn|bun|mise)(?: run)?|make|just) \w[\w:.-]*/.exec(span)?.[0] ?? [],
  );
  const paths = (text.match(PATH) ?? []).map((path) => path.replace(/^\.\/|\/?[^/]*\*.*|\/$/g, ''));
  return uniq([...scripts, ...paths]).filter(Boolean);
}

export function exists(reference: string, harness: Harness): boolean {
  return reference.includes(' ') ? isDefined(reference, harness) : hasPath(reference, harness);
}
