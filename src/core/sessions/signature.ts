import { oneLine } from '../base/text.ts';

const QUOTED = /(["'`‘])([^"'`’]{1,300})["'`’]/g;
// A flag or a short name, such as --write or 'bun', is part of what went wrong. Other values vary.
const TELLING_NAME = /^-{0,2}[a-z]+(?:[:_-][a-z]+)?$/i;
// Log prefixes: [lint:go], [12:30:05], "bash: line 1:", "(eval):1:"
const PREFIX = /^(?:\[[^\]]{0,80}\] ?|\S*\b(?:ba|z)?sh:(?: line)? ?\d*:? |\(eval\):\d+: )+/;
const PATH = /\S*[\\/]\S*|\b[\w-]+\.[a-z]{1,4}(?::\d+)+/gi;
// TS2345, E0308 and their like stay. Other words with a digit are counts, times and ids.
const NUMBERED = /\b(?![A-Z]{1,5}\d{3,5}\b)[\w.-]*\d[\w.-]*/g;

/** An error line without what differs between occurrences. Stored decisions rest on it, so it must not change. */
export function signatureOf(error: string): string {
  const masked = error
    .replace(PREFIX, '')
    .replace(QUOTED, (quoted, _mark, inside: string) => (TELLING_NAME.test(inside) ? quoted : '*'))
    .replace(PATH, '*')
    .replace(NUMBERED, '*');
  return oneLine(masked).toLowerCase().slice(0, 120);
}
