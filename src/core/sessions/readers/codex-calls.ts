import { z } from 'zod';
import type { JsonRecord } from '../../base/json.ts';
import { parseBoundedJson } from '../bounded-json.ts';
import { clipMiddle } from '../../base/text.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored, exited } from './calls.ts';
import { describeScript, scriptResult } from './codex-script.ts';
import { anyRecord, blockText, maybeText, parserByType } from './reader.ts';

const itemSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.enum(['function_call', 'custom_tool_call']),
    call_id: z.string(),
    name: z.string(),
    arguments: maybeText,
    input: maybeText,
  }),
  z.object({
    type: z.enum(['function_call_output', 'custom_tool_call_output']),
    call_id: z.string(),
    output: blockText,
  }),
]);
const parseItem = parserByType(itemSchema);

const executionSchema = z.object({
  type: z.literal('CommandExecution'),
  exit_code: z.number(),
  aggregated_output: maybeText,
});

const patchedSchema = z.object({ type: z.literal('FileChange'), status: z.literal('completed') });

const jsonOutputSchema = z.object({
  output: z.string(),
  metadata: z.object({ exit_code: z.number() }),
});

const MAX_RUNNING_OUTPUT = 1_000_000;
// In an output's header. It leaves out the wait for an approval.
const WALL_TIME = /^Wall time: ([\d.]+) seconds/m;

/** Pairs Codex's tool calls with their results. The reader says whether a payload was either. */
export function callReader(recorder: Recorder): (payload: JsonRecord) => boolean {
  /** Commands that outlived their call, by process id. Later `write_stdin` calls report on them. */
  const running = new Map<string, { id: string; output: string }>();
  /** The process id that each `write_stdin` call asks about. */
  const polls = new Map<string, string>();
  /** In code mode, how the commands of the running script have ended. */
  let ran: ResultRecord | undefined;

  function readCompleted(item: unknown): void {
    const execution = executionSchema.safeParse(item).data;
    if (execution && !ran?.exitCode)
      ran = exited(execution.exit_code, execution.aggregated_output ?? '');
    if (patchedSchema.safeParse(item).success) ran ??= { outcome: 'ok', output: '' };
  }

  function readCall(id: string, tool: string, input: string): void {
    const args = anyRecord.parse(input.startsWith('{') ? parseBoundedJson(input) : { input });
    const polled =
      tool === 'write_stdin' ? args.session_id : tool === 'wait' ? args.cell_id : undefined;
    if (polled === undefined) ran = undefined;
    else polls.set(id, JSON.stringify(polled).replaceAll('"', ''));
    recorder.call({ id, ...(tool === 'exec' ? describeScript(input) : describeCall(tool, args)) });
  }

  function readOutput(id: string, text: string): void {
    const { processId, ...result } = text.startsWith('Script ')
      ? scriptResult(text, ran)
      : parseOutput(text);
    const seconds = WALL_TIME.exec(text.slice(0, 100))?.[1];
    if (seconds) recorder.running(id, Number(seconds) * 1000);
    const polled = polls.get(id) ?? '';
    const command = running.get(polled);
    if (!command) {
      if (processId) running.set(processId, { id, output: result.output });
      return recorder.result(id, result);
    }
    recorder.result(id, { outcome: 'ok', output: '' });
    command.output = clipMiddle(command.output + result.output, MAX_RUNNING_OUTPUT);
    if (processId) return;
    recorder.result(command.id, { ...result, output: command.output });
    running.delete(polled);
  }

  return (payload) => {
    if (payload.type === 'item_completed') readCompleted(payload.item);
    const item = parseItem(payload);
    if (!item) return false;
    if ('output' in item) readOutput(item.call_id, item.output);
    else readCall(item.call_id, item.name, item.arguments ?? item.input ?? '');
    return true;
  };
}

function parseOutput(text: string): ResultRecord & { processId?: string } {
  const json =
    text.startsWith('{"output"') && jsonOutputSchema.safeParse(parseBoundedJson(text)).data;
  if (json) return exited(json.metadata.exit_code, json.output);

  if (text.startsWith('aborted by user')) return { outcome: 'interrupted', output: text };
  if (/^(?:\w+ ){1,2}(?:failed|rejected|blocked)\b/.test(text)) return errored(text);

  // Only the header counts: the output itself can quote another exit code.
  const end = /^Output:\n?/m.exec(text);
  if (!end) return { outcome: 'ok', output: text };
  const header = text.slice(0, end.index);
  const output = text.slice(end.index + end[0].length);
  const exitCode = /^(?:Exit code:|Process exited with code) (-?\d{1,10})$/m.exec(header)?.[1];
  if (exitCode) return exited(Number(exitCode), output);
  const processId = /^Process running with session ID (\d+)$/m.exec(header)?.[1];
  return { outcome: processId ? 'unknown' : 'ok', output, processId };
}
