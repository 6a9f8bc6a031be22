import { isRecord } from '../../base/json.ts';
import { recordCall } from './calls.ts';
import { recordIn, records, textIn, textOfBlocks, type TranscriptReader } from './reader.ts';

/** Cursor records no results, so its calls' outcomes are unknown. */
export const cursor: TranscriptReader = {
  format: 'cursor',
  recognises: ({ role, message }) => (role === 'user' || role === 'assistant') && isRecord(message),
  start(recorder) {
    let calls = 0;
    return (record, lineOf) => {
      const { model, content } = recordIn(record.message);
      recorder.moveTo(lineOf(record));
      recorder.describe({ model });
      const text = textOfBlocks(content);
      if (record.role === 'assistant') recorder.reply(text);
      if (record.role === 'user')
        recorder.prompt('person', text.split('<user_query>')[1]?.split('</user_query>')[0] ?? text);
      for (const { type, id, name, input } of records(content))
        if (type === 'tool_use' && typeof name === 'string')
          recordCall(recorder, textIn(id) ?? `call-${++calls}`, name, input);
    };
  },
};
