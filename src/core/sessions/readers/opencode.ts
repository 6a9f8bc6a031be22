import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import { errored, recordCall } from './calls.ts';
import { numberIn, recordIn, records, textIn, total, type TranscriptReader } from './reader.ts';

/** What `opencode export` prints: one document for the whole session. */
export const opencode: TranscriptReader = {
  format: 'opencode',
  recognises: ({ info, messages }) => isRecord(info) && Array.isArray(messages),
  start: (recorder) => (document, lineOf) => {
    const { id, parentID, directory } = recordIn(document.info);
    recorder.describe({ id, rootId: parentID, cwd: directory });
    for (const message of records(document.messages)) {
      const info = recordIn(message.info);
      const { role, agent, modelID, tokens } = info;
      const time = numberIn(recordIn(info.time).created);
      recorder.describe({ model: modelID, subagent: parentID ? agent : undefined });
      if (isRecord(tokens)) {
        const { read, write } = recordIn(tokens.cache);
        recorder.addTokens(total(tokens.input, read, write), total(tokens.output));
      }

      const typed: string[] = [];
      for (const part of records(message.parts)) {
        recorder.moveTo(lineOf(part), time);
        if (part.type === 'tool') readTool(part, lineOf(part), recorder);
        if (part.type !== 'text' || typeof part.text !== 'string') continue;
        if (role === 'user') typed.push(part.synthetic ? '' : part.text);
        else recorder.reply(part.text);
      }
      recorder.moveTo(lineOf(info), time);
      recorder.prompt(parentID ? 'agent' : 'person', typed.join('\n'));
    }
  },
};

function readTool({ callID: id, tool, state }: JsonRecord, line: number, recorder: Recorder): void {
  if (typeof id !== 'string' || typeof tool !== 'string') return;
  const { status, input, output, error, metadata, time } = recordIn(state);
  recorder.moveTo(line, numberIn(recordIn(time).start));
  recordCall(recorder, id, tool, input);
  recorder.moveTo(line, numberIn(recordIn(time).end));
  const exitCode = numberIn(recordIn(metadata).exit);
  const outcome = exitCode ? 'failed' : 'ok';
  if (status === 'error') recorder.result(id, errored(textIn(error) ?? ''));
  if (status === 'completed')
    recorder.result(id, { outcome, exitCode, output: textIn(output) ?? '' });
}
