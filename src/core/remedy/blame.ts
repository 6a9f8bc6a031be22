import type { Culprit } from '../critique/detector.ts';
import type { Edit } from '../harness/edit.ts';
import { type Line, outline } from '../harness/outline.ts';
import { escapeRegExp } from '../text.ts';

const DIRECTIVE = /\b(?:always|must|should|use|run|prefix|prefer)\b/i;
const PROHIBITION = /\b(?:never|not|don't|avoid|instead of|rather than|without)\b[^.;:]*$/i;

/** The edit to the line that causes a mistake. A directive in prose goes before a code example. */
export function blame(culprits: Culprit[], files: Map<string, string>): Edit | undefined {
  const suspects = [...files].flatMap(([path, text]) =>
    outline(text).flatMap((line) =>
      culprits.flatMap((culprit) => {
        const after = mended(line, culprit);
        return after ? [{ path, line, after }] : [];
      }),
    ),
  );
  const best = suspects.find(({ line }) => line.kind === 'prose') ?? suspects[0];
  if (!best) return undefined;
  const { path, line, after } = best;
  return { kind: 'amend', path, line: line.number, before: line.text, after };
}

function mended({ text, kind }: Line, culprit: Culprit): string | undefined {
  if (!culprit.text || (kind !== 'prose' && kind !== 'code')) return undefined;
  const match = new RegExp(`(?<![\\w./-])${escapeRegExp(culprit.text)}(?![\\w/:-])`).exec(text);
  if (!match || PROHIBITION.test(text.slice(0, match.index))) return undefined;

  if ('exception' in culprit) {
    const isDirective =
      kind === 'prose' && DIRECTIVE.test(text) && text.includes(`\`${culprit.text}\``);
    return isDirective && !text.includes(culprit.exception)
      ? `${text} ${culprit.exception}`
      : undefined;
  }
  if (
    text.startsWith(culprit.replacement, match.index) &&
    culprit.replacement.length > culprit.text.length
  )
    return undefined;
  return (
    text.slice(0, match.index) + culprit.replacement + text.slice(match.index + match[0].length)
  );
}
