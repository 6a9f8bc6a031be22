import { z } from 'zod';
import { isRecord } from '../../base/json.ts';
import { describeCall } from './calls.ts';
import { anyRecord, lenient, maybeText, type TranscriptReader } from './reader.ts';

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('tool_use'), id: maybeText, name: z.string(), input: anyRecord }),
]);

const rowSchema = z.object({
  role: z.enum(['user', 'assistant']),
  message: z.object({ model: maybeText, content: z.array(lenient(blockSchema)) }),
});

/** Cursor records no results, so its calls' outcomes are unknown. */
export const cursor: TranscriptReader = {
  format: 'cursor',
  recognises: ({ role, message }) => (role === 'user' || role === 'assistant') && isRecord(message),
  start(recorder) {
    let calls = 0;
    return (record, lineOf) => {
      const row = rowSchema.safeParse(record).data;
      if (!row) return;
      recorder.moveTo(lineOf(record));
      recorder.describe({ model: row.message.model });
      const { content } = row.message;
      const text = content.flatMap((it) => (it?.type === 'text' ? it.text : [])).join('\n');
      if (row.role === 'assistant') recorder.reply(text);
      else
        recorder.prompt('person', text.split('<user_query>')[1]?.split('</user_query>')[0] ?? text);
      for (const { id, name, input } of content.filter((it) => it?.type === 'tool_use'))
        recorder.call({ id: id ?? `call-${++calls}`, ...describeCall(name, input) });
    };
  },
};
