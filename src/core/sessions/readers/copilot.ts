import { z } from 'zod';
import { isRecord } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored, exited } from './calls.ts';
import {
  lenient,
  maybeFlag,
  maybeText,
  recordIn,
  textIn,
  type TranscriptReader,
} from './reader.ts';

const event = <Type extends string, Data extends z.ZodRawShape>(
  type: Type,
  data: Data,
): z.ZodObject<{ type: z.ZodLiteral<Type>; data: z.ZodObject<Data> }> =>
  z.object({ type: z.literal(type), data: z.object(data) });

const resultShape = {
  toolCallId: z.string(),
  success: maybeFlag,
  result: lenient(z.object({ content: maybeText })),
  error: lenient(z.object({ message: maybeText, code: maybeText })),
};
type Completion = z.infer<z.ZodObject<typeof resultShape>>;
const usageSchema = z.object({
  usage: z.object({ inputTokens: z.number(), outputTokens: z.number() }),
});

const eventSchema = z.discriminatedUnion('type', [
  event('session.start', {
    sessionId: maybeText,
    selectedModel: maybeText,
    context: lenient(z.object({ cwd: maybeText, branch: maybeText, headCommit: maybeText })),
  }),
  event('user.message', { content: z.string(), source: maybeText }),
  event('assistant.message', { content: z.string(), model: maybeText }),
  event('tool.execution_start', {
    toolCallId: z.string(),
    toolName: z.string(),
    arguments: z.unknown(),
  }),
  event('permission.completed', { toolCallId: z.string() }),
  event('tool.execution_complete', resultShape),
  event('hook.end', { hookType: z.literal('agentStop'), output: z.object({ reason: z.string() }) }),
  event('session.shutdown', { modelMetrics: z.record(z.string(), usageSchema) }),
]);

// "<exited with exit code 1>" or "<shellId: 0 completed with exit code 1>"
const EXIT_TAG = /<[^<>\n]{0,80}exit code (-?\d{1,10})>\s*$/;

/** GitHub Copilot CLI's `events.jsonl`. */
export const copilot: TranscriptReader = {
  format: 'copilot',
  recognises: ({ type, data }) =>
    isRecord(data) && typeof type === 'string' && /^(?:session|user|assistant|tool)\./.test(type),
  start(recorder) {
    // A stop hook's reason comes back as an ordinary message from the user.
    let hookReason: string | undefined;
    return (record, lineOf) => {
      const parsed = eventSchema.safeParse(record).data;
      recorder.moveTo(lineOf(record), textIn(record.timestamp));
      if (parsed?.type === 'hook.end') hookReason = parsed.data.output.reason;
      else if (parsed?.type !== 'user.message') readEvent(parsed, recorder);
      else if (parsed.data.content !== hookReason && !parsed.data.source?.startsWith('skill')) {
        recorder.prompt('person', parsed.data.content);
      }
    };
  },
};

function readEvent(parsed: z.infer<typeof eventSchema> | undefined, recorder: Recorder): void {
  switch (parsed?.type) {
    case 'session.start': {
      const { sessionId: id, selectedModel: model, context } = parsed.data;
      return recorder.describe({ id, model, ...context, commit: context?.headCommit });
    }
    case 'assistant.message':
      recorder.describe({ model: parsed.data.model });
      return recorder.reply(parsed.data.content);
    case 'tool.execution_start': {
      const { toolCallId: id, toolName, arguments: input } = parsed.data;
      const args = typeof input === 'string' ? { input } : recordIn(input);
      return recorder.call({ id, ...describeCall(toolName, args) });
    }
    case 'permission.completed':
      return recorder.running(parsed.data.toolCallId, 0);
    case 'tool.execution_complete':
      return recorder.result(parsed.data.toolCallId, toResult(parsed.data));
    case 'session.shutdown':
      // Each shutdown gives the totals so far.
      recorder.tokens = undefined;
      for (const { usage } of Object.values(parsed.data.modelMetrics))
        recorder.addTokens(usage.inputTokens, usage.outputTokens);
      return;
    default:
  }
}

export function toResult({ success, result, error }: Partial<Completion>): ResultRecord {
  const output = error?.message ?? result?.content ?? '';
  if (success === false) {
    const isDenied = error?.code === 'denied' || error?.code === 'rejected';
    return errored(output, isDenied ? 'denied' : 'failed');
  }
  // A command that fails is still a success to Copilot.
  const exit = EXIT_TAG.exec(output.slice(-200));
  return exit
    ? exited(Number(exit[1]), output.slice(0, -exit[0].length))
    : { outcome: 'ok', output };
}
