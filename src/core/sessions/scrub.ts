import { stripVTControlCharacters } from 'node:util';
import { escapeRegExp } from 'es-toolkit';
import { remembering } from '../base/lists.ts';
import { clipMiddle } from '../base/text.ts';
import { redact, secretMaySpanLines } from './redact.ts';

/** Replaces the checkout's path in commands and output, so that they compare across machines. */
export const ROOT = '$REPO';

export const LONGEST_NAME = 200;

// A secret that is cut in two no longer matches its pattern, so where text cannot be cut between
// lines, this much more is redacted than kept.
const REDACTION_MARGIN = 32_000;

// Postgres refuses NUL, and a terminal would act on the other control characters.
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** Makes a transcript's text safe to keep: redacted, printable and short. */
export class Scrubber {
  readonly #root: RegExp | undefined;

  constructor(root?: string) {
    this.#root = root && /[\\/][^\\/]/.test(root) ? spellingsOf(root) : undefined;
  }

  text(text: string, limit: number): string {
    if (!text) return '';
    const whole = printable(clipMiddle(text, limit + REDACTION_MARGIN));
    return clipMiddle(this.#redactEnds(whole, limit) ?? this.#redact(whole).trim(), limit);
  }

  /** Like `text`, but cached: for short texts that recur at every call, such as tool names. */
  readonly name = remembering((name: string): string => this.text(name, LONGEST_NAME));

  /** A path relative to the repository where it is inside it, with forward slashes. */
  readonly path = remembering((path: string): string => {
    const scrubbed = this.text(path.replace(/^file:\/\//, ''), 300).replaceAll('\\', '/');
    return scrubbed === ROOT ? '.' : scrubbed.replace(`${ROOT}/`, '');
  });

  #redact(text: string): string {
    return redact(this.#root ? text.replace(this.#root, ROOT) : text).toWellFormed();
  }

  /** Redacts only the first and last lines. Undefined if that could differ from redacting all. */
  #redactEnds(text: string, limit: number): string | undefined {
    if (text.length <= limit || secretMaySpanLines(text)) return undefined;
    // Redaction shortens text, so the lines that were taken can turn out too few.
    for (let reach = Math.ceil(limit * 0.6); ; reach *= 2) {
      const headEnd = text.indexOf('\n', reach);
      const tailStart = text.lastIndexOf('\n', text.lastIndexOf('\n', text.length - reach) - 1);
      if (headEnd === -1 || tailStart <= headEnd) return undefined;
      const head = this.#redact(text.slice(0, headEnd)).trim();
      // The first line may hold a value whose name was cut off, so it is only there for the second.
      const lastLines = this.#redact(text.slice(tailStart)).trim();
      const tail = lastLines.replace(/^[^\n]*/, '');
      if (Math.min(head.length, tail.length) > limit / 2) return head + tail;
    }
  }
}

function printable(text: string): string {
  if (text.search(CONTROL_CHARACTERS) === -1) return text;
  return stripVTControlCharacters(text)
    .replace(/\r(?!\n)/g, '\n')
    .replace(CONTROL_CHARACTERS, '');
}

/** On Windows one folder is written `D:\repo`, `D:/repo`, `/d/repo` and `/mnt/d/repo`. */
function spellingsOf(root: string): RegExp {
  const drive = /^([a-z]):/i.exec(root)?.[1];
  const folders = root.slice(drive ? 2 : 0, 1000).match(/[^\\/]+/g) ?? [];
  const start = drive ? `(?:${drive}:|(?:/mnt)?/${drive})` : '';
  const path = start + folders.map((folder) => `[\\\\/]{1,2}${escapeRegExp(folder)}`).join('');
  // Looking ahead first lets the search leap over text that holds no such path.
  return new RegExp(`(?=${path})(?<![\\w.$~-])${path}(?![\\w-]|\\.\\w)`, drive ? 'gi' : 'g');
}
