import type { Simple } from './split.ts';

export const WINDOWS_PROGRAM = /\.(?:exe|cmd|bat|ps1)$/i;
// `.\gradlew.bat` or `C:\tools\npm.cmd`. No other shell has a reason to escape a letter.
const UNQUOTED_PATH = /^[^\s"'\\]+(?:\\[\w.@-]+)+$/;

/** `npm` for `npm.cmd` and `bin/NPM.EXE`. Windows ignores case. */
export function bareName(path: string): string {
  const name = path.replace(/^.*[\\/]/s, '');
  return WINDOWS_PROGRAM.test(name) ? name.replace(WINDOWS_PROGRAM, '').toLowerCase() : name;
}

/** The splitter takes a backslash for an escape. This gives a Windows path its folders back. */
export function wordsOf({ words, written }: Simple): string[] {
  return written.map((word, index) =>
    UNQUOTED_PATH.test(word) && /\\\w/.test(word)
      ? word.replaceAll('\\', '/')
      : (words[index] ?? ''),
  );
}
