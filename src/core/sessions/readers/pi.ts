import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, exited } from './calls.ts';
import { recordIn, records, textIn, textOfBlocks, total, type TranscriptReader } from './reader.ts';

export const pi: TranscriptReader = {
  format: 'pi',
  recognises: ({ type, id, cwd }) =>
    type === 'session' && typeof id === 'string' && typeof cwd === 'string',
  start: (recorder) => (record, lineOf) => {
    const { type, timestamp, message, id, cwd, branchedFrom, parentSession } = record;
    recorder.moveTo(lineOf(record), textIn(timestamp));
    if (type === 'message') readMessage(recordIn(message), recorder);
    if (type !== 'session') return;
    // The parent is given by its file, whose name ends in its id.
    const rootId = /_([\w-]{36})\.jsonl$/.exec(textIn(parentSession ?? branchedFrom) ?? '')?.[1];
    recorder.describe({ id: textIn(id), cwd: textIn(cwd), rootId });
  },
};

function readMessage(message: JsonRecord, recorder: Recorder): void {
  const { role, content, model, usage, toolCallId, isError } = message;
  if (role === 'user') recorder.prompt('person', textOfBlocks(content));
  if (role === 'toolResult' && typeof toolCallId === 'string')
    recorder.result(toolCallId, toResult(textOfBlocks(content), isError === true));
  if (role !== 'assistant') return;

  recorder.describe({ model: textIn(model) });
  if (isRecord(usage))
    recorder.addTokens(total(usage.input, usage.cacheRead, usage.cacheWrite), total(usage.output));
  for (const { type, text, id, name, arguments: input } of records(content)) {
    if (type === 'text') recorder.reply(textIn(text) ?? '');
    if (type === 'toolCall' && typeof id === 'string' && typeof name === 'string')
      recorder.call({ id, ...describeCall(name, recordIn(input)) });
  }
}

function toResult(output: string, isError: boolean): ResultRecord {
  if (!isError) return { outcome: 'ok', output };
  const exit = /Command exited with code (-?\d{1,10})\s*$/.exec(output.slice(-100));
  return exit
    ? exited(Number(exit[1]), output.slice(0, -exit[0].length))
    : { outcome: 'failed', output };
}
