import { without } from '../base/lists.ts';
import { escapeRegExp } from '../base/text.ts';
import type { Culprit } from '../findings/detector.ts';
import type { LineEdit } from '../harness/edit.ts';
import type { Line } from '../harness/outline.ts';
import type { Place } from '../harness/places.ts';

const DIRECTIVE =
  /\b(?:always|must|should|use|run|prefix|prefer|read|see|reference|call|invoke)\b/i;
// In the same clause: "never run `x`", but not "do not forget `x`"
const PROHIBITION =
  /\b(?:never|not|don't|avoid|no|instead of|rather than|without)\b(?! forget| skip| omit)[^.;:,]*$/i;

const STARTS_COMMAND =
  /(?:^[\s$>*-]*|`|(?:&&|[;|:]|(?:^|[^\w ] ?|\b(?:[Aa]lways|then|to|and) )[Rr]un) )$/;
/** The lines that cause a mistake, the likeliest first, each with its mended text if there is one. */
export function blame(culprits: Culprit[], places: Place[]): (Place & { edit?: LineEdit })[] {
  const suspects = places.flatMap(({ path, line }) => {
    const culprit = culprits.find((it) => offsetOf(it, line) !== undefined);
    if (!culprit) return [];
    const after = mended(line, culprit);
    const edit: LineEdit | undefined = after
      ? { kind: 'amend', path, line: line.number, before: line.text, after }
      : undefined;
    return { path, line, edit };
  });
  return suspects.sort((a, b) => doubt(a.line) - doubt(b.line));
}

/** The first line that has every keyword, as a whole word. */
export function lineWith(keywords: string[], places: Place[]): Place | undefined {
  const patterns = keywords.map(
    (keyword) => new RegExp(`(?<![\\w-])${escapeRegExp(keyword)}(?![\\w-]|:\\w)`, 'i'),
  );
  return places.find(({ line }) => patterns.every((pattern) => pattern.test(line.text)));
}

/** A directive in prose, then a code example, then a passing mention. People's lines before a tool's. */
function doubt({ kind, text, generatedBlock, isLocked }: Line): number {
  const form = kind === 'code' ? 1 : DIRECTIVE.test(text.split('`')[0] ?? '') ? 0 : 2;
  return form * 2 + (generatedBlock || isLocked ? 1 : 0);
}

function offsetOf(culprit: Culprit, { text, kind }: Line): number | undefined {
  if (!culprit.text || !text.includes(culprit.text)) return undefined;
  if ('exception' in culprit) {
    const index = text.indexOf(`\`${culprit.text}\``);
    const lead = text.slice(0, index);
    const isDirective =
      kind === 'prose' && index !== -1 && DIRECTIVE.test(lead) && !PROHIBITION.test(lead);
    return isDirective && !text.includes(culprit.exception) ? index : undefined;
  }
  const index = text.search(
    new RegExp(`(?<![\\w/-]|\\w\\.)${escapeRegExp(culprit.text)}(?![\\w/-]|[.:]\\w)`),
  );
  if (index === -1 || PROHIBITION.test(text.slice(0, index))) return undefined;
  const { replacement, mustInstruct } = culprit;
  const lead = text.slice(0, index);
  if (replacement && isMendedIn(text, culprit.text, replacement)) return undefined;
  if (mustInstruct && kind === 'prose' && !DIRECTIVE.test(lead)) return undefined;
  const isPath = !culprit.text.includes(' ') && /[./]/.test(culprit.text);
  // One word in prose names a tool more often than it gives a command.
  const isCommand =
    STARTS_COMMAND.test(lead) &&
    (kind === 'code' || culprit.text.includes(' ') || /\brun `$/i.test(lead));
  return isPath || isCommand ? index : undefined;
}

/** The line gives the cure already, which may hold the mistake's words: `git pull --autostash`. */
function isMendedIn(line: string, mistake: string, cure: string): boolean {
  if (!cure.includes(mistake))
    return line
      .replaceAll(mistake, (found, at: number) => (/\w/.test(line[at - 1] ?? '') ? found : ''))
      .includes(cure);
  return without(cure.split(' '), mistake.split(' ')).every((word) => line.includes(word));
}

/** The line that says not to use a program, if any. */
export function lineForbidding(program: string, places: Place[]): Place | undefined {
  const pattern = new RegExp(
    `\\b(?:never|not|don't|avoid)\\b(?: (?:use|run|call))? \`?${escapeRegExp(program)}(?![\\w-])`,
    'i',
  );
  return places.find(({ line }) => pattern.test(line.text));
}

function mended(line: Line, culprit: Culprit): string | undefined {
  const { text } = line;
  if ('exception' in culprit)
    return text.replace(
      /[.!]?(\s*)$/,
      (end, space: string) => `${end.trim() || '.'} ${culprit.exception}${space}`,
    );
  const start = offsetOf(culprit, line) ?? 0;
  return (
    culprit.replacement &&
    text.slice(0, start) + culprit.replacement + text.slice(start + culprit.text.length)
  );
}
