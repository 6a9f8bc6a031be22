import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../core/input-error.ts';

/** The bytes of a stream, unpacked if they are gzip. */
export async function* decompress(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { start, chunks } = await peek(source, 2);
  if (start[0] !== 0x1f || start[1] !== 0x8b) return yield* chunks;
  try {
    // A failure anywhere in the pipeline comes out of the iteration, not the callback.
    yield* pipeline(chunks, createGunzip(), () => {});
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw new InputError('The gzip data is damaged or cut short.');
  }
}

async function peek(
  source: AsyncIterable<Buffer>,
  length: number,
): Promise<{ start: Buffer; chunks: AsyncIterable<Buffer> }> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < length) {
    const next = await iterator.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { start, chunks: chunks() };
}
