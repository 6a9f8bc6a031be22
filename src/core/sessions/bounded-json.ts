import { TooLargeError } from '../base/input-error.ts';
import { parseJson } from '../base/json.ts';

// Parsed, the three bytes of `{},` take about sixty, so a limit on bytes does not bound memory.
// A session with the most events allowed has about 800,000 objects and lists.
const MAX_CONTAINERS = 1_000_000;
const MAX_VALUES = 5_000_000;

/** Like `parseJson`, but refuses text that would take too much memory once parsed. */
export function parseBoundedJson(text: string): unknown {
  if (text.length <= MAX_CONTAINERS) return parseJson(text);
  let [containers, commas] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === ',') checkCounts(containers, ++commas);
    else if (character === '{' || character === '[') checkCounts(++containers, commas);
  }
  return parseJson(text);
}

export function checkCounts(containers: number, values: number): void {
  if (containers > MAX_CONTAINERS) throw tooMany(MAX_CONTAINERS, 'objects and lists');
  if (values > MAX_VALUES) throw tooMany(MAX_VALUES, 'values');
}

function endOfString(text: string, start: number): number {
  for (let end = start; (end = text.indexOf('"', end + 1)) !== -1;) {
    let backslashes = 0;
    while (text[end - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

function tooMany(limit: number, what: string): TooLargeError {
  const most = `${limit / 1e6} million ${what}`;
  return new TooLargeError(`A line or document of JSON has more than the limit of ${most}.`);
}
