import { parseBoundedJson } from '../bounded-json.ts';
import type { CallRecord, ResultRecord } from '../recorder.ts';
import { describeCall, errored, exited } from './calls.ts';
import { numberIn, recordIn, textIn } from './reader.ts';

// In code mode Codex has one tool, `exec`, whose input is JavaScript that calls the others:
// text(await tools.exec_command({ cmd: "ls", workdir: "/repo" }))

export function describeScript(source: string): Omit<CallRecord, 'id'> {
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

/** With the id of a process that is still running. */
export type Reported = ResultRecord & { processId?: string };

/** A script completes although its command fails, and shows the exit code only if it prints it. */
export function scriptResult(text: string, ran: ResultRecord | undefined): Reported {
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
  const pattern = new RegExp(
    `\\b${property}["']?: ?("(?:[^"\\\\\\n]|\\\\.){0,20000}"|'[^'\\n]{0,20000}'|\`[^\`]{0,20000}\`)`,
    'g',
  );
  return [...source.matchAll(pattern)].map(
    ([, literal = '']) => textIn(parseBoundedJson(literal)) ?? literal.slice(1, -1),
  );
}
