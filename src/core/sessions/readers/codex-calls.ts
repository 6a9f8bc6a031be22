import type { JsonRecord } from '../../base/json.ts';
import { parseBoundedJson } from '../bounded-json.ts';
import { clipMiddle } from '../../base/text.ts';
import type { CallRecord, Recorder, ResultRecord } from '../recorder.ts';
import { describeCall, errored, exited } from './calls.ts';
import { numberIn, recordIn, textIn, textOfBlocks } from './reader.ts';

const MAX_RUNNING_OUTPUT = 1_000_000;
const STRING = /"(?:[^"\\\n]|\\.){0,20000}"|'[^'\n]{0,20000}'|`[^`]{0,20000}`/;
// In an output's header. It leaves out the wait for an approval.
const WALL_TIME = /^Wall time: ([\d.]+) seconds/m;

/** With the id of a process that is still running. */
type Reported = ResultRecord & { processId?: string };

/** Pairs Codex's tool calls with their results. The reader says whether a payload was either. */
export function callReader(recorder: Recorder): (payload: JsonRecord) => boolean {
  /** Commands that outlived their call, by process id. Later `write_stdin` calls report on them. */
  const running = new Map<string, { id: string; output: string }>();
  /** The process id that each `write_stdin` call asks about. */
  const polls = new Map<string, string>();
  /** In code mode, how the commands of the running script have ended. */
  let ran: ResultRecord | undefined;

  function readCompleted({ type, status, exit_code, aggregated_output }: JsonRecord): void {
    if (type === 'CommandExecution' && Number.isFinite(exit_code) && !ran?.exitCode)
      ran = exited(Number(exit_code), textIn(aggregated_output) ?? '');
    if (type === 'FileChange' && status === 'completed') ran ??= { outcome: 'ok', output: '' };
  }

  function readCall(id: string, tool: string, input: string): void {
    const args = recordIn(input.startsWith('{') ? parseBoundedJson(input) : { input });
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
    const { type, call_id: id, name } = payload;
    if (type === 'item_completed') readCompleted(recordIn(payload.item));
    if (typeof id !== 'string') return false;
    if (type === 'function_call_output' || type === 'custom_tool_call_output')
      readOutput(id, textOfBlocks(payload.output));
    if ((type === 'function_call' || type === 'custom_tool_call') && typeof name === 'string')
      readCall(id, name, textIn(payload.arguments ?? payload.input) ?? '');
    return true;
  };
}

function parseOutput(text: string): Reported {
  const json = recordIn(text.startsWith('{"output"') && parseBoundedJson(text));
  const code = numberIn(recordIn(json.metadata).exit_code);
  if (code !== undefined) return exited(code, textIn(json.output) ?? '');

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

// In code mode Codex has one tool, `exec`, whose input is JavaScript that calls the others:
// text(await tools.exec_command({ cmd: "ls", workdir: "/repo" }))

function describeScript(source: string): Omit<CallRecord, 'id'> {
  const commands = stringsFor('(?:cmd|command)', source);
  if (commands.length > 0) {
    const [workdir] = stringsFor('workdir', source);
    const [sandbox_permissions] = stringsFor('sandbox_permissions', source);
    return describeCall('exec_command', { cmd: commands.join('\n'), workdir, sandbox_permissions });
  }
  if (!source.includes('apply_patch')) {
    // A script stops at its first error, so its last call is the likeliest to matter.
    const [, tool = 'exec', call = ''] = /^[^]*\btools\.(\w+)\(([^]{0,5000})/.exec(source) ?? [];
    const settings = [...call.matchAll(/\b(\w+)"?: ?"([\w.:-]{1,60})"/g)];
    const args = Object.fromEntries(settings.map((it) => it.slice(1)));
    return { tool: tool.endsWith('_command') ? 'exec' : tool, kind: 'other', args };
  }
  return describeCall('apply_patch', { input: source.replace(/\\n|(?=\*\*\* )/g, '\n') });
}

/** A script completes although its command fails, and shows the exit code only if it prints it. */
function scriptResult(text: string, ran: ResultRecord | undefined): Reported {
  const [header = '', ...rest] = text.split(/^Output:\n+/m);
  const output = rest.join('').replace(/^Script error:\n/, '');
  if (header.startsWith('Script failed')) return errored(output);
  const processId = /^Script running with cell ID (\d+)/.exec(header)?.[1];
  const chunk = recordIn(output.startsWith('{"') && parseBoundedJson(output));
  const [code, printed] = [numberIn(chunk.exit_code), textIn(chunk.output)];
  if (code === undefined || printed === undefined)
    return ran ?? { outcome: 'unknown', output, processId };
  return ran ?? exited(code, printed);
}

function stringsFor(property: string, source: string): string[] {
  const pattern = new RegExp(`\\b${property}["']?: ?(${STRING.source})`, 'g');
  return [...source.matchAll(pattern)].map(
    ([, literal = '']) => textIn(parseBoundedJson(literal)) ?? literal.slice(1, -1),
  );
}
