import fc from 'fast-check';
import { expect, test } from 'vitest';
import { claudeCode as claudeReader } from '../../../src/core/sessions/readers/claude-code.ts';
import { codex as codexReader } from '../../../src/core/sessions/readers/codex.ts';
import { CURSOR_SAMPLE, SAMPLES } from '../../support/samples.ts';
import { asks, claudeCode, codex, fails, read, says, works } from '../../support/transcripts.ts';

const rowsOf = (transcript) =>
  transcript
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const compact = (rows) => rows.map((it) => JSON.stringify(it)).join('\n');
/** With spaces after its commas and colons, a line is in doubt, and is parsed whole. */
const spaced = (rows) =>
  rows.map((it) => JSON.stringify(it, null, 1).replaceAll('\n', '')).join('\n');

const timestamp = '2026-03-01T00:00:00.000Z';
const progress = (data) => ({ parentUuid: null, type: 'progress', data, timestamp });
const event = (type, rest) => ({ timestamp, type: 'event_msg', payload: { type, ...rest } });
const IGNORED = {
  claude: (text) => [
    progress({ type: 'hook_progress', command: text }),
    progress({ message: { type: 'user', message: { content: text } } }),
    { type: 'file-history-snapshot', snapshot: { [text]: text } },
  ],
  codex: (text) => [
    event('exec_command_end', { call_id: 'c', aggregated_output: text }),
    event('agent_message', { message: text }),
    { timestamp, type: 'response_item', payload: { type: 'reasoning', summary: [{ text }] } },
    { timestamp, type: 'compacted', payload: { message: text } },
  ],
};
const withCopy = (row, copy) =>
  row.type === 'user' ? { ...row, toolUseResult: copy, sourceToolAssistantUUID: 'a' } : row;

test('the lines and copies that no reader needs are not parsed', () => {
  const [prompt] = rowsOf(claudeCode([asks('Go')]));
  const needed = (reader, rows) => rows.map((it) => reader.neededPart(JSON.stringify(it))).join('');

  expect(needed(claudeReader, IGNORED.claude('x'))).toBe('');
  expect(needed(codexReader, IGNORED.codex('x'))).toBe('');
  expect(needed(claudeReader, [withCopy(prompt, { stdout: 'zebra' })])).not.toContain('zebra');
});

const inLines = Object.entries({ ...SAMPLES, cursor: CURSOR_SAMPLE }).filter(([, it]) =>
  it.startsWith('{"'),
);

test.each(inLines)('%s gives the same session when every line is parsed whole', async (_, text) => {
  expect(await read(compact(rowsOf(text)))).toEqual(await read(spaced(rowsOf(text))));
});

test('so does any mix of lines, whatever their texts and arguments imitate', async () => {
  const imitation = fc.constantFrom(
    'error: é',
    ',"toolUseResult":',
    ',"sourceToolAssistantUUID":',
    JSON.stringify(IGNORED.claude('x')[0]),
    JSON.stringify(IGNORED.codex('x')[0]),
    '"agentId":\\',
  );
  const args = fc.dictionary(
    fc.constantFrom('a', 'toolUseResult', 'sourceToolAssistantUUID', 'agentId', 'type'),
    fc.oneof(imitation, fc.constant('progress')),
  );
  const step = fc.oneof(
    imitation.map(asks),
    imitation.map(says),
    imitation.map((it) => fails('make', it)),
    fc.tuple(imitation, args).map(([output, rest]) => works('make', output, rest)),
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(step),
      args,
      imitation,
      fc.boolean(),
      async (steps, copy, text, isCodex) => {
        const rows = rowsOf((isCodex ? codex : claudeCode)([asks('Go'), ...steps])).flatMap(
          (it) => [withCopy(it, copy), ...IGNORED[isCodex ? 'codex' : 'claude'](text)],
        );

        expect(await read(compact(rows))).toEqual(await read(spaced(rows)));
      },
    ),
  );
});

test('a line that would be ignored is still reported if it is cut short, or runs into the next', async () => {
  const ignored = JSON.stringify(IGNORED.claude('x')[0]);
  const lines = [claudeCode([asks('Go')]).trim(), ignored.slice(0, -5), ignored + ignored, ignored];

  expect((await read(lines.join('\n'))).skippedLines).toEqual([2, 3]);
});
