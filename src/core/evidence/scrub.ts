import { stripVTControlCharacters } from 'node:util';
import { clipMiddle, escapeRegExp } from '../text.ts';
import { redact } from './redact.ts';

/** Stands for the session's checkout in commands and output, so that they compare across machines. */
export const ROOT = '$REPO';

// A secret that is cut in two no longer matches its pattern, so this much more is redacted than kept.
const REDACTION_MARGIN = 32_000;

// Postgres refuses NUL, and a terminal obeys the rest.
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** Makes a transcript's text safe to keep: redacted, printable and short. */
export class Scrubber {
  readonly #root: RegExp | undefined;

  constructor(root?: string) {
    this.#root = root && /[\\/][^\\/]/.test(root) ? spellingsOf(root) : undefined;
  }

  text(text: string, limit: number): string {
    const kept = clipMiddle(text, limit + REDACTION_MARGIN);
    const printable = stripVTControlCharacters(kept)
      .replace(/\r(?!\n)/g, '\n')
      .replace(CONTROL_CHARACTERS, '');
    const relative = this.#root ? printable.replace(this.#root, () => ROOT) : printable;
    return clipMiddle(redact(relative).toWellFormed().trim(), limit);
  }

  /** A path relative to the repository where it is inside it, with forward slashes. */
  path(path: string): string {
    const scrubbed = this.text(path.replace(/^file:\/\//, ''), 300).replaceAll('\\', '/');
    return scrubbed === ROOT ? '.' : scrubbed.replace(`${ROOT}/`, '');
  }
}

/** On Windows one folder is written `D:\repo`, `D:/repo`, `/d/repo` and `/mnt/d/repo`. */
function spellingsOf(root: string): RegExp {
  const drive = /^([a-z]):/i.exec(root)?.[1];
  const folders = root
    .slice(drive ? 2 : 0, 1000)
    .split(/[\\/]/)
    .filter(Boolean);
  const start = drive ? `(?:${drive}:|(?:/mnt)?/${drive})` : '';
  const rest = folders.map((folder) => `[\\\\/]{1,2}${escapeRegExp(folder)}`).join('');
  return new RegExp(`(?<![\\w.$~-])${start}${rest}(?![\\w-]|\\.\\w)`, drive ? 'gi' : 'g');
}
