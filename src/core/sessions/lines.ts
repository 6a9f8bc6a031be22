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
  let [line, totalBytes, lineBytes] = [0, 0, 0];
  /** The pieces of a line that spans chunks. */
  const pieces: Buffer[] = [];
  const joined = (): string => Buffer.concat(pieces.splice(0)).toString();

  for await (const chunk of chunks) {
    totalBytes += chunk.length;
    if (totalBytes > MAX_TRANSCRIPT_BYTES) throw tooLarge('The transcript', MAX_TRANSCRIPT_BYTES);
    for (let start = 0, end; start < chunk.length; start = end + 1) {
      const lineBreak = chunk.indexOf(NEWLINE, start);
      end = lineBreak === -1 ? chunk.length : lineBreak;
      lineBytes += end - start;
      if (lineBytes > MAX_LINE_BYTES) throw tooLarge(`Line ${line + 1}`, MAX_LINE_BYTES);
      if (lineBreak === -1 || pieces.length > 0) pieces.push(chunk.subarray(start, end));
      if (lineBreak === -1) break;
      take(pieces.length > 0 ? joined() : chunk.toString('utf8', start, end), ++line);
      lineBytes = 0;
    }
  }
  if (pieces.length > 0) take(joined(), ++line);
  return line;
}

export function tooLarge(what: string, limit: number): TooLargeError {
  return new TooLargeError(`${what} is larger than the limit of ${limit / MEGABYTE} MB.`);
}
