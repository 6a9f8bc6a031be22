import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decode } from '../../../src/adapters/decode.ts';
import { InputError } from '../../../src/core/base/input-error.ts';
import { callsIn } from '../../../src/core/record/calls.ts';
import { digestOf } from '../../../src/core/record/story.ts';
import { doubtAbout } from '../../../src/core/sessions/doubts.ts';
import { readSession } from '../../../src/core/sessions/read-session.ts';
import { sessionSchema, sizeOf } from '../../../src/core/sessions/session.ts';
import { CURSOR_SAMPLE, SAMPLES } from '../../support/samples.ts';
import { jsonLines } from '../../support/transcripts.ts';

const read = (bytes) => readSession(decode(Readable.from([Buffer.from(bytes)])));
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

/** One Zstandard frame of one raw block, since Node 20 cannot compress. */
function zstd(text) {
  const header = Buffer.from('28b52ffd0058000000', 'hex');
  header.writeUIntLE((Buffer.byteLength(text) << 3) | 1, 6, 3);
  return Buffer.concat([header, Buffer.from(text)]);
}

test.each(Object.entries(SAMPLES))('reads %s', async (name, sample) => {
  const session = await read(sample);

  expect(session.format).toBe(name.split(' ')[0]);
  expect(session.events).toMatchObject([
    { type: 'prompt', author: 'person', text: 'Build it' },
    {
      kind: 'shell',
      command: 'make',
      outcome: 'failed',
      exitCode: 2,
      errors: ['error: no linker'],
    },
    { type: 'reply', text: 'It fails.' },
  ]);
  expect(doubtAbout(session)).toBeUndefined();
});

test('reads Cursor', async () => {
  expect(await read(CURSOR_SAMPLE)).toMatchObject({
    format: 'cursor',
    events: [{ text: 'Build it' }, { command: 'make', outcome: 'unknown' }],
  });
});

test.each([
  '$ make',
  '(venv) dev@box:~/shop$ make',
  'dev@box shop % make',
  String.raw`PS C:\shop> make`,
  '> Running make',
])('picks a command and its error out of a terminal that shows %j', async (line) => {
  const { events } = await read(`${line}\n\x1b[31merror: no linker\x1b[0m\n{\n  "json": true\n}\n`);

  expect(events).toMatchObject([
    { command: 'make', outcome: 'unknown', errors: ['error: no linker'] },
  ]);
});

test.each([
  ['gzip', gzipSync],
  ['Zstandard', zstd],
  ['a BOM', (text: string) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['no final newline', (text) => text.trimEnd()],
  ['UTF-16', utf16],
  ['gzipped big-endian UTF-16', (text) => gzipSync(utf16(text).swap16())],
])('%s makes no difference', async (_form, rewrite) => {
  for (const sample of Object.values(SAMPLES))
    expect(await read(rewrite(sample))).toEqual(await read(sample));
});

test.each([
  ['prose', 'Dear diary.\n'],
  ['mostly broken lines', SAMPLES['pi log'] + 'junk\n'.repeat(9)],
  ['mostly unknown records', SAMPLES['pi log'] + '{"type":"new"}\n'.repeat(99)],
])('%s is read, and said to be little understood', async (_what, content) => {
  expect(doubtAbout(await read(content))).toContain('little of it was understood');
});

test.each([
  ['a picture', Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), 'not text'],
  ['other JSON', '{\n  "name": "shop"\n}\n', 'JSON of no agent'],
  ['cut Zstandard', zstd(SAMPLES['pi log']).subarray(0, 30), 'Zstandard'],
  ['endless nesting', '[\n'.repeat(100_000), 'not a transcript'],
])('%s is refused by name', async (_what, content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(
    '',
    '\0',
    '\ud800',
    '__proto__',
    -1,
    1e308,
    { toString: 1 },
    [null],
    '0000-00-00',
  ),
);

/** The value with one of its parts, chosen by `path`, replaced. */
function mutated(value, [choice, ...path], replacement) {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  if (choice === undefined || keys.length === 0) return replacement;
  const key = keys[choice % keys.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: mutated(value[key], path, replacement),
  });
}

function damaged(sample) {
  const bytes = Buffer.from(sample);
  const spliced = fc
    .tuple(fc.nat(bytes.length), fc.nat(40), fc.uint8Array())
    .map(([at, length, noise]) =>
      Buffer.concat([bytes.subarray(0, at), noise, bytes.subarray(at + length)]),
    );
  if (!/^[[{]/.test(sample)) return spliced;
  const records = /^[[{]\n/.test(sample)
    ? [JSON.parse(sample)]
    : sample
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
  const changes = fc.array(fc.tuple(fc.array(fc.nat(20), { minLength: 2, maxLength: 8 }), junk), {
    minLength: 1,
    maxLength: 3,
  });
  const reshaped = changes.map((list) =>
    jsonLines(list.reduce((all, [path, value]) => mutated(all, path, value), records)),
  );
  return fc.oneof(
    spliced,
    reshaped,
    reshaped,
    fc.nat(bytes.length).map((length) => bytes.subarray(0, length)),
  );
}

test.each(Object.entries({ ...SAMPLES, cursor: CURSOR_SAMPLE }))(
  'damaged %s ends in a usable session or a named error',
  async (_name, sample) => {
    await fc.assert(
      fc.asyncProperty(damaged(sample), async (content) => {
        const session = await read(content).catch((error) =>
          error instanceof InputError ? undefined : Promise.reject(error),
        );
        if (!session) return;
        callsIn(session);
        digestOf(session.events);
        expect(sessionSchema.safeParse(session).error).toBeUndefined();
        expect(JSON.stringify(session)).not.toMatch(/(?<!\\)\\u(?:0000|d[89a-f])/);
      }),
      { numRuns: 150 },
    );
  },
);

test('a command that the screen wrapped is one command, so a key across the break is redacted', async () => {
  const { events } = await read(
    `⏺ Bash(deploy ghp_${'a1B2'.repeat(5)}\n      ${'c3D4'.repeat(4)} now)\n  ⎿  ok\n`,
  );

  expect(events).toMatchObject([{ command: 'deploy [redacted] now', output: 'ok' }]);
});

test('a capture that has gained output is a larger copy of the same session', async () => {
  const [short, long] = await Promise.all(['$ make\n', '$ make\nerror: boom\n'].map(read));

  expect([long.id, sizeOf(long) > sizeOf(short)]).toEqual([short.id, true]);
});
