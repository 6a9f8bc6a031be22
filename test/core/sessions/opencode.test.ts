import { expect, test } from 'vitest';
import { read } from '../../support/transcripts.ts';

const bash = {
  status: 'completed',
  input: { command: 'make' },
  output: 'error: no',
  metadata: { exit: 2 },
};
const EXPORT = JSON.stringify(
  {
    info: { id: 'ses_1', directory: '/work/shop' },
    messages: [
      {
        info: { role: 'user', id: 'msg_1' },
        parts: [
          { type: 'text', text: 'Build' },
          { type: 'text', text: 'Go on', synthetic: true },
        ],
      },
      {
        info: { role: 'assistant', id: 'msg_2' },
        parts: [{ type: 'tool', tool: 'bash', callID: 'c', state: bash, id: 'prt_1' }],
      },
    ],
  },
  null,
  2,
);
const lineOf = (id) => EXPORT.split('\n').findIndex((line) => line.includes(`"id": "${id}"`)) + 1;

test("each event is at the line of its record's id, and a non-zero exit is a failure", async () => {
  expect(await read(EXPORT)).toMatchObject({
    format: 'opencode',
    id: 'ses_1',
    events: [
      { text: 'Build', line: lineOf('msg_1') },
      { command: 'make', outcome: 'failed', exitCode: 2, line: lineOf('prt_1') },
    ],
  });
});

test('an export with a status line before it and its end cut off gives what is there', async () => {
  const session = await read(`Exporting session\n${EXPORT.slice(0, -30)}`);

  expect(session.events).toMatchObject([{ line: lineOf('msg_1') + 1 }, { command: 'make' }]);
  expect(session.skippedCount).toBe(2);
});
