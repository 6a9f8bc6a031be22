import { z } from 'zod';
import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder } from '../recorder.ts';
import { describeCall, errored } from './calls.ts';
import {
  anyRecord,
  lenient,
  type LineOf,
  maybeFlag,
  maybeNumber,
  maybeText,
  recordIn,
  records,
  type TranscriptReader,
} from './reader.ts';

const infoSchema = z.object({ id: maybeText, parentID: maybeText, directory: maybeText });

const messageSchema = z.object({
  role: maybeText,
  agent: maybeText,
  modelID: maybeText,
  time: lenient(z.object({ created: maybeNumber })),
  tokens: lenient(
    z.object({
      input: z.number(),
      output: z.number(),
      cache: z.object({ read: z.number(), write: z.number() }),
    }),
  ),
});

const toolSchema = z.object({
  type: z.literal('tool'),
  callID: z.string(),
  tool: z.string(),
  state: z.object({
    status: maybeText,
    input: anyRecord,
    output: maybeText,
    error: maybeText,
    metadata: lenient(z.object({ exit: maybeNumber })),
    time: lenient(z.object({ start: maybeNumber, end: maybeNumber })),
  }),
});

const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string(), synthetic: maybeFlag }),
  toolSchema,
]);

/** What `opencode export` prints: one document for the whole session. */
export const opencode: TranscriptReader = {
  format: 'opencode',
  recognises: ({ info, messages }) => isRecord(info) && Array.isArray(messages),
  start: (recorder) => (document, lineOf) => {
    const { id, parentID, directory } = infoSchema.parse(recordIn(document.info));
    recorder.describe({ id, rootId: parentID, cwd: directory });
    for (const message of records(document.messages)) {
      readMessage(message, { recorder, lineOf, isSubagent: Boolean(parentID) });
    }
  },
};

type Context = { recorder: Recorder; lineOf: LineOf; isSubagent: boolean };

function readMessage(message: JsonRecord, { recorder, lineOf, isSubagent }: Context): void {
  const info = recordIn(message.info);
  const { role, agent, modelID, time, tokens } = messageSchema.parse(info);
  recorder.describe({ model: modelID, subagent: isSubagent ? agent : undefined });
  if (tokens)
    recorder.addTokens(tokens.input + tokens.cache.read + tokens.cache.write, tokens.output);

  const typed: string[] = [];
  for (const record of records(message.parts)) {
    const part =
      record.type === 'text' || record.type === 'tool'
        ? partSchema.safeParse(record).data
        : undefined;
    if (part?.type === 'tool') readTool(part, lineOf(record), recorder);
    else if (part && role === 'user') typed.push(part.synthetic ? '' : part.text);
    else if (part) {
      recorder.moveTo(lineOf(record), time?.created);
      recorder.reply(part.text);
    }
  }
  recorder.moveTo(lineOf(info), time?.created);
  recorder.prompt(isSubagent ? 'agent' : 'person', typed.join('\n'));
}

function readTool(
  { callID, tool, state }: z.infer<typeof toolSchema>,
  line: number,
  recorder: Recorder,
): void {
  recorder.moveTo(line, state.time?.start);
  recorder.call({ id: callID, ...describeCall(tool, state.input) });
  recorder.moveTo(line, state.time?.end);
  const { status, error = '', output = '' } = state;
  const exitCode = state.metadata?.exit;
  if (status === 'error') recorder.result(callID, errored(error));
  if (status === 'completed')
    recorder.result(callID, { outcome: exitCode ? 'failed' : 'ok', exitCode, output });
}
