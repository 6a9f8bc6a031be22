import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { ResultRecord } from '../recorder.ts';
import { errored, exited, recordCall } from './calls.ts';
import { recordIn, records, textIn, textOfBlocks, total, type TranscriptReader } from './reader.ts';

const INJECTED = /^\s*(?:<session_context>|System: )/;
// A stop hook's message is not marked, so a prompt this soon after a reply counts as a hook's.
const FASTEST_PERSON_MS = 1000;

/** Gemini CLI: one document, or a header and then a line each time that a message changes. */
export const gemini: TranscriptReader = {
  format: 'gemini',
  recognises: ({ sessionId, projectHash }) =>
    typeof sessionId === 'string' && typeof projectHash === 'string',
  start(recorder) {
    const seen = new Set<string>();
    const isNew = (id: string): boolean => seen.size < seen.add(id).size;
    let isSubagent = false;
    let repliedAt = NaN;

    function readMessage(message: JsonRecord, id: string, time = ''): void {
      const { type, displayContent, model, tokens } = message;
      const content = textOfBlocks(message.content);
      if (type === 'gemini') {
        repliedAt = Date.parse(time);
        recorder.describe({ model });
        if (content && isNew(id)) recorder.reply(content);
        if (isRecord(tokens) && isNew(`tokens of ${id}`))
          recorder.addTokens(total(tokens.input), total(tokens.output));
      } else if (type === 'user' && content && !INJECTED.test(content) && isNew(id)) {
        const pause = Date.parse(time) - repliedAt;
        const isMachine = isSubagent || (pause > 0 && pause < FASTEST_PERSON_MS);
        recorder.prompt(isMachine ? 'agent' : 'person', textOfBlocks(displayContent) || content);
      }
    }

    function readCall(call: JsonRecord, line: number, time?: string): void {
      const { id, name, args, timestamp, result } = call;
      if (typeof id !== 'string' || typeof name !== 'string') return;
      recorder.moveTo(line, time);
      recordCall(recorder, id, name, args);
      recorder.moveTo(line, textIn(timestamp));
      if (Array.isArray(result) && isNew(id)) recorder.result(id, toResult(call));
    }

    return (record, lineOf) => {
      const { sessionId, projectHash, kind, messages, $set } = record;
      // `projectHash` is the SHA-256 of the project's path, which is also how we name a checkout.
      recorder.describe({ id: sessionId, checkout: textIn(projectHash)?.slice(0, 8) });
      isSubagent ||= kind === 'subagent';

      for (const message of [record, ...records(messages ?? recordIn($set).messages)]) {
        const time = textIn(message.timestamp);
        recorder.moveTo(lineOf(message), time);
        if (typeof message.id === 'string') readMessage(message, message.id, time);
        for (const call of records(message.toolCalls)) readCall(call, lineOf(call), time);
      }
    };
  },
};

function toResult({ name, status, result }: JsonRecord): ResultRecord {
  const response = recordIn(recordIn(records(result)[0]?.functionResponse).response);
  const output = textIn(response.output) ?? '';
  const error = textIn(response.error) ?? output;
  if (status === 'cancelled') return { outcome: 'denied', output: error };
  if (status === 'error') return errored(error);
  if (name !== 'run_shell_command') return { outcome: 'ok', output };
  const exitCode = [...output.slice(-300).matchAll(/^Exit Code: (-?\d{1,10})$/gm)].at(-1)?.[1];
  const bare = output.replace(
    /^(?:<\/?untrusted_context>|Exit Code: .*|Process Group PGID: .*|Error: \(none\))$|^Output: /gm,
    '',
  );
  return exited(Number(exitCode ?? 0), bare);
}
