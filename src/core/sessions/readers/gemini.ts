import { z } from 'zod';
import type { JsonRecord } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored, exited } from './calls.ts';
import {
  anyRecord,
  blockText,
  lenient,
  maybeText,
  recordIn,
  records,
  type TakeRecord,
  type TranscriptReader,
} from './reader.ts';

const headerSchema = z.object({ sessionId: maybeText, projectHash: maybeText, kind: maybeText });

const messageSchema = z.object({
  id: z.string(),
  type: z.enum(['user', 'gemini']),
  timestamp: maybeText,
  content: blockText,
  displayContent: blockText,
  model: maybeText,
  tokens: lenient(z.object({ input: z.number(), output: z.number() })),
});
type Message = z.infer<typeof messageSchema>;

const responseSchema = z.object({
  functionResponse: z.object({ response: z.object({ output: maybeText, error: maybeText }) }),
});

const callSchema = z.object({
  id: z.string(),
  name: z.string(),
  args: anyRecord,
  status: maybeText,
  timestamp: maybeText,
  result: lenient(z.array(lenient(responseSchema))),
});

const INJECTED = /^\s*(?:<session_context>|System: )/;
// A stop hook's message is not marked, so a prompt this soon after a reply counts as a hook's.
const FASTEST_PERSON_MS = 1000;

/** Gemini CLI: one document, or a header and then a line each time that a message changes. */
export const gemini: TranscriptReader = {
  format: 'gemini',
  recognises: ({ sessionId, projectHash }) =>
    typeof sessionId === 'string' && typeof projectHash === 'string',
  start,
};

function start(recorder: Recorder): TakeRecord {
  const seen = new Set<string>();
  const isNew = (id: string): boolean => seen.size < seen.add(id).size;
  let isSubagent = false;
  let repliedAt = NaN;

  function readPrompt({ id, content, displayContent, timestamp = '' }: Message): void {
    if (!content || INJECTED.test(content) || !isNew(id)) return;
    const pause = Date.parse(timestamp) - repliedAt;
    const isMachine = isSubagent || (pause > 0 && pause < FASTEST_PERSON_MS);
    recorder.prompt(isMachine ? 'agent' : 'person', displayContent || content);
  }

  function readReply({ id, content, model, tokens, timestamp = '' }: Message): void {
    repliedAt = Date.parse(timestamp);
    recorder.describe({ model });
    if (content && isNew(id)) recorder.reply(content);
    if (tokens && isNew(`tokens of ${id}`)) recorder.addTokens(tokens.input, tokens.output);
  }

  function readCall(record: JsonRecord, line: number, message: Message): void {
    const call = callSchema.safeParse(record).data;
    if (!call) return;
    recorder.moveTo(line, message.timestamp);
    recorder.call({ id: call.id, ...describeCall(call.name, call.args) });
    recorder.moveTo(line, call.timestamp);
    if (call.result && isNew(call.id)) recorder.result(call.id, toResult(call));
  }

  return (record, lineOf) => {
    const { sessionId, projectHash, kind } = headerSchema.parse(record);
    // `projectHash` is the SHA-256 of the project's path, which is also how we name a checkout.
    recorder.describe({ id: sessionId, checkout: projectHash?.slice(0, 8) });
    isSubagent ||= kind === 'subagent';

    const listed = records(record.messages ?? recordIn(record.$set).messages);
    for (const candidate of [record, ...listed]) {
      const message = messageSchema.safeParse(candidate).data;
      if (!message) continue;
      recorder.moveTo(lineOf(candidate), message.timestamp);
      if (message.type === 'user') readPrompt(message);
      else readReply(message);
      for (const call of records(candidate.toolCalls)) readCall(call, lineOf(call), message);
    }
  };
}

function toResult({ name, status, result }: z.infer<typeof callSchema>): ResultRecord {
  const { output = '', error = output } = result?.[0]?.functionResponse.response ?? {};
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
