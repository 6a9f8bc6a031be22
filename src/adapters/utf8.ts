import { isUtf8 } from 'node:buffer';

/** Undefined for other encodings: writing such a file back would change bytes we did not edit. */
export function decodeUtf8(bytes: Buffer): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}
