import { PATCH_HEADER } from '../../../guard/dialects.ts';
import type { JsonRecord } from '../../base/json.ts';
import type { CallRecord, Recorder, ResultRecord } from '../recorder.ts';
import type { Call } from '../session.ts';
import { recordIn, textIn } from './reader.ts';

// Agents name the same few tools differently, but no two give one name different meanings.
const KINDS = Object.entries({
  shell:
    /^(?:bash|powershell|shell|shell_command|exec_command|container\.exec|run_shell_command|run_terminal_cmd)$/i,
  read: /^(?:read|read_?file|view)$/i,
  search: /^(?:glob|grep|rg|ls|find|list|list_dir(?:ectory)?|grep_search|search_file_content)$/i,
  edit: /^(?:(?:multi|notebook)?edit|write(?:_file)?|create|delete|(?:str_?)?replace|apply_?patch)$/i,
}) as [Call['kind'], RegExp][];
const PATH_ARGUMENTS = 'file_path filePath notebook_path absolute_path target_file path'.split(' ');

/** Records a call, unless its id or its tool's name is missing. */
export function recordCall(recorder: Recorder, id: unknown, tool: unknown, input: unknown): void {
  if (typeof id === 'string' && typeof tool === 'string')
    recorder.call({ id, ...describeCall(tool, recordIn(input)) });
}

/** What a call does, from its tool's name and its arguments. */
export function describeCall(tool: string, input: JsonRecord): Omit<CallRecord, 'id'> {
  const kind = KINDS.find(([, names]) => names.test(tool))?.[0] ?? 'other';
  if (kind === 'shell') {
    const { cmd, command, workdir, dir_path, ...args } = input;
    const cwd = textIn(workdir ?? dir_path);
    return { tool, kind, command: commandLine(cmd ?? command), cwd, args };
  }
  if (kind !== 'read' && kind !== 'edit') return { tool, kind, args: input };

  const patch = textIn(input.input ?? input.patchText ?? input.patch) ?? '';
  const patched = [...patch.matchAll(PATCH_HEADER)].map(([, path]) => path);
  const paths = [...PATH_ARGUMENTS.map((name) => input[name]), ...patched];
  return { tool, kind, paths: paths.filter((path) => typeof path === 'string') };
}

/** A command is a string, or a list such as `["bash", "-lc", "ls"]`. */
function commandLine(command: unknown): string | undefined {
  if (!Array.isArray(command)) return textIn(command);
  const words = command.map(String);
  const isScript = words.length === 3 && /^-(?:l?c|Command)$/.test(words[1] ?? '');
  return isScript ? words[2] : words.join(' ');
}

const BLOCKED =
  /^(?:PreToolUse:\S+ hook|Command blocked by|Tool execution blocked|Denied by preToolUse hook)/i;
const DENIED =
  /^The user (?:doesn't want|rejected|has specified a rule)|^Permission (?:to use|for this)|^Claude requested perm|requires? approval|Sandbox\(Denied|Rejected\(|rejected by (?:the )?user|User (?:denied|did not allow)|denied by policy/;

/** An error's result. It can say that a hook, a person or a policy kept the call from running. */
export function errored(output: string, otherwise: Call['outcome'] = 'failed'): ResultRecord {
  if (BLOCKED.test(output)) return { outcome: 'blocked', output };
  return { outcome: DENIED.test(output.slice(0, 2500)) ? 'denied' : otherwise, output };
}

export function exited(exitCode: number, output: string): ResultRecord {
  return { outcome: exitCode === 0 ? 'ok' : 'failed', exitCode, output };
}

/** The result of a command whose output ends in a note of its exit code, if it does. */
export function exitedAtEnd(output: string, note: RegExp): ResultRecord | undefined {
  const [found, exitCode] = note.exec(output.slice(-200)) ?? [];
  return found ? exited(Number(exitCode), output.slice(0, -found.length)) : undefined;
}
