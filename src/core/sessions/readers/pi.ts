import { z } from 'zod';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, exited } from './calls.ts';
import {
  anyRecord,
  blockText,
  lenient,
  maybeFlag,
  maybeText,
  textIn,
  type TranscriptReader,
} from './reader.ts';

const headerSchema = z.object({
  id: maybeText,
  cwd: maybeText,
  branchedFrom: maybeText,
  parentSession: maybeText,
});

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('toolCall'), id: z.string(), name: z.string(), arguments: anyRecord }),
]);

const messageSchema = z.discriminatedUnion('role', [
  z.object({ role: z.literal('user'), content: blockText }),
  z.object({
    role: z.literal('assistant'),
    content: z.array(lenient(blockSchema)),
    model: maybeText,
    usage: lenient(
      z.object({
        input: z.number(),
        output: z.number(),
        cacheRead: z.number(),
        cacheWrite: z.number(),
      }),
    ),
  }),
  z.object({
    role: z.literal('toolResult'),
    toolCallId: z.string(),
    content: blockText,
    isError: maybeFlag,
  }),
]);

export const pi: TranscriptReader = {
  format: 'pi',
  recognises: ({ type, id, cwd }) =>
    type === 'session' && typeof id === 'string' && typeof cwd === 'string',
  start: (recorder) => (record, lineOf) => {
    recorder.moveTo(lineOf(record), textIn(record.timestamp));
    if (record.type === 'message')
      readMessage(messageSchema.safeParse(record.message).data, recorder);
    if (record.type !== 'session') return;
    const { id, cwd, branchedFrom, parentSession = branchedFrom } = headerSchema.parse(record);
    // The parent is given by its file, whose name ends in its id.
    recorder.describe({ id, cwd, rootId: /_([\w-]{36})\.jsonl$/.exec(parentSession ?? '')?.[1] });
  },
};

function readMessage(message: z.infer<typeof messageSchema> | undefined, recorder: Recorder): void {
  if (message?.role === 'user') recorder.prompt('person', message.content);
  if (message?.role === 'toolResult')
    recorder.result(message.toolCallId, toResult(message.content, message.isError));
  if (message?.role !== 'assistant') return;

  const { content, model, usage } = message;
  recorder.describe({ model });
  if (usage) recorder.addTokens(usage.input + usage.cacheRead + usage.cacheWrite, usage.output);
  for (const block of content) {
    if (block?.type === 'text') recorder.reply(block.text);
    if (block?.type === 'toolCall')
      recorder.call({ id: block.id, ...describeCall(block.name, block.arguments) });
  }
}

function toResult(output: string, isError = false): ResultRecord {
  if (!isError) return { outcome: 'ok', output };
  const exit = /Command exited with code (-?\d{1,10})\s*$/.exec(output.slice(-100));
  return exit
    ? exited(Number(exit[1]), output.slice(0, -exit[0].length))
    : { outcome: 'failed', output };
}
