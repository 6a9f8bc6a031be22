/** `*` stands for any characters, and `?` for one. */
export function matchesWord(glob: string, word: string): boolean {
  if (!glob.includes('*') && !glob.includes('?')) return glob === word;
  return matchesAll(glob, word, '*', (expected, actual) => expected === '?' || expected === actual);
}

/** The same from the repository's root, folder by folder. `**` stands for any number of folders. */
export function matchesPath(glob: string, path: string): boolean {
  const folders = (glob.endsWith('/') ? `${glob}**` : glob).split('/');
  return matchesAll(folders, path.split('/'), '**', matchesWord);
}

/** It returns only to the latest wildcard, so that no pattern can make it slow. */
function matchesAll(
  pattern: ArrayLike<string>,
  items: ArrayLike<string>,
  wildcard: string,
  isSame: (expected: string, actual: string) => boolean,
): boolean {
  let [at, index] = [0, 0];
  let retry: [at: number, index: number] | undefined;
  while (index < items.length) {
    const expected = pattern[at];
    if (expected === wildcard) retry = [++at, index];
    else if (expected !== undefined && isSame(expected, items[index] ?? ''))
      [at, index] = [at + 1, index + 1];
    else if (retry) [at, index] = [retry[0], ++retry[1]];
    else return false;
  }
  while (pattern[at] === wildcard) at++;
  return at === pattern.length;
}
