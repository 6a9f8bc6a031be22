import { z } from 'zod';
import { type JsonRecord, parseJson } from '../../base/json.ts';
import { clipMiddle } from '../../base/text.ts';
import type { Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, exited, refusalIn } from './calls.ts';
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

/** Pairs Codex's tool calls with their results. */
export class CodexCalls {
  readonly #recorder: Recorder;
  /** Commands that outlived their call, by process id. Later `write_stdin` calls report on them. */
  readonly #running = new Map<string, { id: string; output: string }>();
  /** The process id that each `write_stdin` call asks about. */
  readonly #polls = new Map<string, string>();

  /** In code mode, how the commands of the running script have ended. */
  #ran: ResultRecord | undefined;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  /** Whether the payload was a call or a result. */
  read(payload: JsonRecord): boolean {
    const execution =
      payload.type === 'item_completed' && executionSchema.safeParse(payload.item).data;
    if (execution && !this.#ran?.exitCode)
      this.#ran = exited(execution.exit_code, execution.aggregated_output ?? '');
    if (payload.type === 'item_completed' && patchedSchema.safeParse(payload.item).success)
      this.#ran ??= { outcome: 'ok', output: '' };
    const item = parseItem(payload);
    if (!item) return false;
    if ('output' in item) this.#readOutput(item.call_id, item.output);
    else this.#readCall(item.call_id, item.name, item.arguments ?? item.input ?? '');
    return true;
  }

  #readCall(id: string, tool: string, input: string): void {
    const args = anyRecord.parse(input.startsWith('{') ? parseJson(input) : { input });
    const polled =
      tool === 'write_stdin' ? args.session_id : tool === 'wait' ? args.cell_id : undefined;
    if (polled === undefined) this.#ran = undefined;
    else this.#polls.set(id, JSON.stringify(polled).replaceAll('"', ''));
    this.#recorder.call({
      id,
      ...(tool === 'exec' ? describeScript(input) : describeCall(tool, args)),
    });
  }

  #readOutput(id: string, text: string): void {
    const { processId, ...result } = text.startsWith('Script ')
      ? scriptResult(text, this.#ran)
      : parseOutput(text);
    const polled = this.#polls.get(id) ?? '';
    const command = this.#running.get(polled);
    if (!command) {
      if (processId) this.#running.set(processId, { id, output: result.output });
      this.#recorder.result(id, result);
      return;
    }
    this.#recorder.result(id, { outcome: 'ok', output: '' });
    command.output = clipMiddle(command.output + result.output, MAX_RUNNING_OUTPUT);
    if (processId) return;
    this.#recorder.result(command.id, { ...result, output: command.output });
    this.#running.delete(polled);
  }
}

function parseOutput(text: string): ResultRecord & { processId?: string } {
  const json = text.startsWith('{"output"') && jsonOutputSchema.safeParse(parseJson(text)).data;
  if (json) return exited(json.metadata.exit_code, json.output);

  if (text.startsWith('aborted by user')) return { outcome: 'interrupted', output: text };
  if (/^(?:\w+ ){1,2}(?:failed|rejected|blocked)\b/.test(text)) {
    return { outcome: refusalIn(text) ?? 'failed', output: text };
  }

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
