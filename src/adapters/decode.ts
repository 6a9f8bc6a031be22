import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Decompress } from 'fzstd';
import { InputError } from '../core/base/input-error.ts';

type Chunks = AsyncIterable<Buffer>;
type Peeked = { start: Buffer; chunks: Chunks };

// Four bytes of Zstandard can stand for 128 KB, so it is fed in slices that stay small unpacked.
const ZSTD_SLICE = 1024;

/** The encodings that a byte order mark names. */
const UTF_16: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** A stream as UTF-8, from gzip or Zstandard, and from the UTF-16 that PowerShell's `>` writes. */
export async function* decode(source: Chunks): AsyncGenerator<Buffer> {
  const { start, chunks } = await peek(await unpack(source), 2);
  const encoding = UTF_16[start.toString('hex', 0, 2)];
  if (!encoding) return yield* chunks;
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

async function unpack(source: Chunks): Promise<Chunks> {
  const { start, chunks } = await peek(source, 4);
  if (start.toString('hex', 0, 2) === '1f8b') return gunzip(chunks);
  return start.toString('hex', 0, 4) === '28b52ffd' ? unzstd(chunks) : chunks;
}

/** At least the first `length` bytes of a stream, and the whole stream again. */
export async function peek(source: Chunks, length: number): Promise<Peeked> {
  const iterator = source[Symbol.asyncIterator]();
  let start: Buffer = Buffer.alloc(0);
  while (start.length < length) {
    const next = await iterator.next();
    if (next.done) break;
    start = start.length === 0 ? next.value : Buffer.concat([start, next.value]);
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield start;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { start, chunks: chunks() };
}

async function* gunzip(chunks: Chunks): AsyncGenerator<Buffer> {
  try {
    // A failure anywhere in the pipeline comes out of the iteration, not the callback.
    yield* pipeline(chunks, createGunzip(), () => {});
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw new InputError('The gzip data is damaged or cut short.');
  }
}

async function* unzstd(chunks: Chunks): AsyncGenerator<Buffer> {
  const unpacked: Buffer[] = [];
  const stream = new Decompress((data) => unpacked.push(Buffer.from(data)));
  const push = (bytes: Uint8Array, isLast = false): Buffer[] => {
    try {
      stream.push(bytes, isLast);
    } catch {
      throw new InputError('The Zstandard data is damaged or cut short.');
    }
    return unpacked.splice(0);
  };
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += ZSTD_SLICE)
      yield* push(chunk.subarray(at, at + ZSTD_SLICE));
  }
  yield* push(new Uint8Array(), true);
}
