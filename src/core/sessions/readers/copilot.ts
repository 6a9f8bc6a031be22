import { isRecord, type JsonRecord } from '../../base/json.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { errored, exitedAtEnd, recordCall } from './calls.ts';
import { recordIn, records, textIn, total, type TranscriptReader } from './reader.ts';

// "<exited with exit code 1>" or "<shellId: 0 completed with exit code 1>"
const EXIT_TAG = /<[^<>\n]{0,80}exit code (-?\d{1,10})>\s*$/;

/** GitHub Copilot CLI's `events.jsonl`. */
export const copilot: TranscriptReader = {
  format: 'copilot',
  recognises: ({ type, data }) =>
    isRecord(data) && typeof type === 'string' && /^(?:session|user|assistant|tool)\./.test(type),
  start(recorder) {
    // A stop hook's reason comes back as an ordinary message from the user.
    let hookReason: unknown;
    return (record) => {
      const data = recordIn(record.data);
      const { hookType, output, content, source } = data;
      if (hookType === 'agentStop') hookReason = recordIn(output).reason ?? hookReason;
      else if (record.type !== 'user.message') readEvent(record.type, data, recorder);
      else if (content !== hookReason && !textIn(source)?.startsWith('skill'))
        recorder.prompt('person', textIn(content) ?? '');
    };
  },
};

function readEvent(type: unknown, data: JsonRecord, recorder: Recorder): void {
  const { toolCallId: id, toolName, arguments: input, modelMetrics } = data;
  if (type === 'session.start') {
    const { cwd, branch, headCommit: commit } = recordIn(data.context);
    recorder.describe({ id: data.sessionId, model: data.selectedModel, cwd, branch, commit });
  }
  if (type === 'assistant.message') {
    recorder.describe({ model: data.model });
    recorder.reply(textIn(data.content) ?? '');
  }
  if (type === 'session.shutdown' && isRecord(modelMetrics)) {
    // Each shutdown gives the totals so far.
    recorder.tokens = undefined;
    for (const usage of records(Object.values(modelMetrics)).map((it) => recordIn(it.usage)))
      recorder.addTokens(total(usage.inputTokens), total(usage.outputTokens));
  }
  if (typeof id !== 'string') return;
  const args = typeof input === 'string' ? { input } : recordIn(input);
  if (type === 'tool.execution_start') recordCall(recorder, id, toolName, args);
  if (type === 'permission.completed') recorder.running(id, 0);
  if (type === 'tool.execution_complete') recorder.result(id, toResult(data));
}

export function toResult({ success, result, error }: JsonRecord): ResultRecord {
  const { message, code } = recordIn(error);
  const output = textIn(message) ?? textIn(recordIn(result).content) ?? '';
  if (success === false)
    return errored(output, code === 'denied' || code === 'rejected' ? 'denied' : 'failed');
  // A command that fails is still a success to Copilot.
  return exitedAtEnd(output, EXIT_TAG) ?? { outcome: 'ok', output };
}
