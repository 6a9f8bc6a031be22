import { stripVTControlCharacters } from 'node:util';
import { unique } from '../lists.ts';

const KEPT_AT_EACH_END = 6;
const LONGEST_ERROR = 2000;

const ERROR_WORDS =
  /\b(?:error|fatal|panic|failed|not found|no such|cannot|denied|not permitted|unknown|unrecognized)\b/i;

/** The lines of a call's output that look like errors: the first few and the last few. */
export function errorLines(output: string): string[] {
  const lines = stripVTControlCharacters(output)
    .split('\n')
    .filter((line) => line.length <= LONGEST_ERROR && ERROR_WORDS.test(line));
  const distinct = unique(lines.map((line) => line.trim()));
  return unique([...distinct.slice(0, KEPT_AT_EACH_END), ...distinct.slice(-KEPT_AT_EACH_END)]);
}
