import { InputError } from '../core/base/input-error.ts';
import { MAX_INSTRUCTION_BYTES } from '../core/harness/harness.ts';
import { decodeUtf8 } from './utf8.ts';

/** The text of a harness file of some size, or an error that says why it has none. */
export async function harnessText(size: number, read: () => Promise<Buffer>): Promise<string> {
  if (size > MAX_INSTRUCTION_BYTES)
    throw new InputError(`It is larger than ${MAX_INSTRUCTION_BYTES / 1024} KiB.`);
  const text = decodeUtf8(await read());
  if (text === undefined) throw new InputError('It is not UTF-8 text. Save it as UTF-8.');
  return text;
}
