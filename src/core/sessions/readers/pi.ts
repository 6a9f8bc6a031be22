import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import { exitedAtEnd, recordCall } from './calls.ts';
import { recordIn, records, textIn, textOfBlocks, total, type TranscriptReader } from './reader.ts';

const EXIT_NOTE = /Command exited with code (-?\d{1,10})\s*$/;

export const pi: TranscriptReader = {
  format: 'pi',
  recognises: ({ type, id, cwd }) =>
    type === 'session' && typeof id === 'string' && typeof cwd === 'string',
  start: (recorder) => (record) => {
    const { type, message, id, cwd, branchedFrom, parentSession } = record;
    if (type === 'message') readMessage(recordIn(message), recorder);
    if (type !== 'session') return;
    // The parent is given by its file, whose name ends in its id.
    const rootId = /_([\w-]{36})\.jsonl$/.exec(textIn(parentSession ?? branchedFrom) ?? '')?.[1];
    recorder.describe({ id, cwd, rootId });
  },
};

function readMessage(message: JsonRecord, recorder: Recorder): void {
  const { role, content, model, usage, toolCallId, isError } = message;
  if (role === 'user') recorder.prompt('person', textOfBlocks(content));
  if (role === 'toolResult' && typeof toolCallId === 'string') {
    const output = textOfBlocks(content);
    if (isError !== true) return recorder.result(toolCallId, { outcome: 'ok', output });
    recorder.result(toolCallId, exitedAtEnd(output, EXIT_NOTE) ?? { outcome: 'failed', output });
  }
  if (role !== 'assistant') return;

  recorder.describe({ model });
  if (isRecord(usage))
    recorder.addTokens(total(usage.input, usage.cacheRead, usage.cacheWrite), total(usage.output));
  for (const { type, text, id, name, arguments: input } of records(content)) {
    if (type === 'text') recorder.reply(textIn(text) ?? '');
    if (type === 'toolCall') recordCall(recorder, id, name, input);
  }
}
