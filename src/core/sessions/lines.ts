import { TooLargeError } from '../base/input-error.ts';

const MEGABYTE = 1024 * 1024;
export const MAX_TRANSCRIPT_BYTES = 1024 * MEGABYTE;

/** Also the limit for a pretty-printed JSON document, which is held whole too. */
export const MAX_LINE_BYTES = 128 * MEGABYTE;
const NEWLINE = 0x0a;

/** Calls `take` with each line and its number, holding one line at a time. Returns the count. */
export async function forEachLine(
  chunks: AsyncIterable<Buffer>,
  take: (text: string, line: number) => void,
): Promise<number> {
  let line = 0;
  let totalBytes = 0;
  let pieces: Buffer[] = [];
  let lineBytes = 0;

  const extendLine = (piece: Buffer): void => {
    pieces.push(piece);
    lineBytes += piece.length;
    if (lineBytes > MAX_LINE_BYTES) throw tooLarge(`Line ${line + 1}`, MAX_LINE_BYTES);
  };
  const endLine = (): void => {
    const text = Buffer.concat(pieces).toString();
    pieces = [];
    lineBytes = 0;
    take(text, ++line);
  };

  for await (const chunk of chunks) {
    totalBytes += chunk.length;
    if (totalBytes > MAX_TRANSCRIPT_BYTES) throw tooLarge('The transcript', MAX_TRANSCRIPT_BYTES);
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      if (lineBytes === 0 && end - start <= MAX_LINE_BYTES) {
        take(chunk.toString('utf8', start, end), ++line);
      } else {
        extendLine(chunk.subarray(start, end));
        endLine();
      }
    }
    if (start < chunk.length) extendLine(chunk.subarray(start));
  }
  if (lineBytes > 0) endLine();
  return line;
}

export function tooLarge(what: string, limit: number): TooLargeError {
  return new TooLargeError(`${what} is larger than the limit of ${limit / MEGABYTE} MB.`);
}
