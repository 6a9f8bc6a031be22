import { isUtf8 } from 'node:buffer';
import { InputError } from '../core/base/input-error.ts';
import { MAX_INSTRUCTION_BYTES } from '../core/harness/harness.ts';

/** A harness file's text. Another encoding is refused: writing it back would change bytes we did not edit. */
export async function harnessText(size: number, read: () => Promise<Buffer>): Promise<string> {
  if (size > MAX_INSTRUCTION_BYTES)
    throw new InputError(`It is larger than ${MAX_INSTRUCTION_BYTES / 1024} KiB.`);
  const bytes = await read();
  // UTF-16 without a byte-order mark is valid UTF-8, with a NUL in every other byte.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new InputError('It is not UTF-8 text. Save it as UTF-8.');
  return bytes.toString();
}
