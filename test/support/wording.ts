import { resolve } from 'node:path';
import { expect } from 'vitest';

/** What differs from run to run, and what stands in for it. */
const VARYING = [
  [/\s*<!--[^]*?-->/g, ''],
  // Charts go by the weeks of the calendar.
  [/```mermaid[^]*?```\n\n/g, ''],
  [/[▁-█┊][▁-█┊ ·]*(?= \|)/g, 'CHART'],
  [/\b(?:[\da-f]{40}|[\da-f]{8})\b/g, 'ID'],
  [/\d{4}-\d\d-\d\d(?: \d\d:\d\d UTC)?/g, 'DATE'],
  [/\(DATE(?: to DATE)?\)/g, '(DATES)'],
];

/** Compares a whole text with its page in test/wording, which `vitest run FILE --update` writes. */
export function expectWording(page, text) {
  const steady = VARYING.reduce((it, [pattern, word]) => it.replace(pattern, word), text);
  return expect(`${steady}\n`).toMatchFileSnapshot(resolve('test/wording', `${page}.md`));
}
