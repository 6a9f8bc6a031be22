import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

const OPTIONS = { context: 2, headerOptions: FILE_HEADERS_ONLY };

/** A unified diff that `git apply` takes. Without `oldText` the file is new, and with an empty `newText` it goes. */
export function diffOf(path: string, oldText: string | undefined, newText: string): string {
  const oldName = oldText === undefined ? '/dev/null' : `a/${path}`;
  return createTwoFilesPatch(
    oldName,
    newText ? `b/${path}` : '/dev/null',
    oldText ?? '',
    newText,
    undefined,
    undefined,
    OPTIONS,
  );
}
